package adopt

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// listedMax is how many items of a list are named.
const listedMax = 30

// A Report says what an adoption carries over.
type Report struct {
	ClusterID string
	NodeID    int32
	// These count what the node's copy of the metadata holds.
	Topics, Partitions, ACLs, Users, Quotas int
	// Logs and Bytes are what the node itself stores.
	Logs  int
	Bytes int64
	// Clean says that no log needs recovery, and Running that Kafka has yet to stop.
	Clean, Running bool
	// WayBack is how long the adoption can be undone.
	WayBack time.Duration
	// Notes name what is left out, and will not be missed.
	Notes []string
}

// String is a few lines for people.
func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Cluster:   %s, node %d\n", r.ClusterID, r.NodeID)
	fmt.Fprintf(&text, "Metadata:  %d topics, %d partitions, %d ACLs, %d SCRAM users, %d quotas\n", r.Topics, r.Partitions, r.ACLs, r.Users, r.Quotas)
	fmt.Fprintf(&text, "Logs:      %d on this node, %s, none copied\n", r.Logs, humanize.Bytes(uint64(r.Bytes)))
	switch {
	case r.Running:
		text.WriteString("Kafka:     is running, and must be stopped first\n")
	case r.Clean:
		text.WriteString("Kafka:     stopped cleanly\n")
	default:
		text.WriteString("Kafka:     did not stop cleanly, so the ends of the logs are checked\n")
	}
	if r.WayBack > 0 {
		fmt.Fprintf(&text, "Way back:  `sazava adopt --undo`, for %g hours\n", r.WayBack.Hours())
	} else {
		text.WriteString("Way back:  none, as adoption.undo.retention.ms is 0\n")
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "Note:      %s\n", note)
	}
	return text.String()
}

// A RefusalError lists all that stands in the way of an adoption.
type RefusalError struct{ Reasons []string }

func (e *RefusalError) Error() string {
	return "Kafka's directories cannot be adopted, and nothing was changed:" + bullets(e.Reasons)
}

func bullets(items []string) string {
	var text strings.Builder
	for _, item := range shorten(items) {
		text.WriteString("\n  - " + item)
	}
	return text.String()
}

func shorten(items []string) []string {
	if len(items) <= listedMax {
		return items
	}
	return append(items[:listedMax:listedMax], fmt.Sprintf("and %d more", len(items)-listedMax))
}
