package adopt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sazava/adopt/internal/logfile"
	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

// A Loss is what has been written to one node since its adoption.
type Loss struct {
	AdoptedAt time.Time
	// Logs are in order of topic and partition.
	Logs []LogLoss
	// Journaled says that the node runs or has crashed, so that its journal may hold more.
	Journaled bool
}

// A LogLoss is the offsets from From and below To. New marks a log that Kafka did not have on this node.
type LogLoss struct {
	metadata.TopicPartition
	From, To int64
	New      bool
}

// String names every log, however many there are.
func (l *Loss) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "An undo drops all that was written since %s.\n", l.AdoptedAt.Format(time.RFC3339))
	for _, log := range l.Logs {
		if log.New {
			fmt.Fprintf(&text, "  %s: the whole log, which is new here and ends at offset %d\n", log.TopicPartition, log.To)
		} else {
			fmt.Fprintf(&text, "  %s: offsets %d to %d\n", log.TopicPartition, log.From, log.To-1)
		}
	}
	if l.Journaled {
		text.WriteString("The node has not stopped cleanly, so its journal may hold later records still.\n")
	} else if len(l.Logs) == 0 {
		text.WriteString("No record on this node is that new.\n")
	}
	text.WriteString("Topics, settings, ACLs, users, quotas and groups' offsets go back to that time too.\n")
	return text.String()
}

func (n *node) measureLoss(ctx context.Context) (*Loss, error) {
	loss := &Loss{AdoptedAt: n.home.manifest.AdoptedAt}
	kept, live := map[metadata.TopicPartition]string{}, map[metadata.TopicPartition]string{}
	for _, d := range n.dirs {
		if d.manifest != nil {
			for _, plan := range d.manifest.Logs {
				kept[plan.TopicPartition] = d.join(wayBackFolder, plan.Folder)
			}
		}
		entries, err := listIfThere(n.Disk, d.path)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if tp, ending, isLog := parseFolder(entry); isLog && ending == "" && d.owner == sazava {
				live[tp] = d.join(entry.Name)
			}
			loss.Journaled = loss.Journaled || strings.HasPrefix(entry.Name, "journal.")
		}
	}
	partitions := slices.SortedFunc(maps.Keys(live), metadata.TopicPartition.Compare)
	loss.Logs = make([]LogLoss, len(partitions))
	err := n.each(ctx, "looking for later records", len(partitions), func(i int) error {
		tp := partitions[i]
		label, to, err := n.readEnd(live[tp])
		keptLabel, from, keptErr := n.readEnd(kept[tp])
		// Kafka had not labelled a log that had no records.
		loss.Logs[i] = LogLoss{tp, from, to, kept[tp] == "" || keptLabel != "" && keptLabel != label}
		return errors.Join(err, keptErr)
	})
	loss.Logs = slices.DeleteFunc(loss.Logs, func(l LogLoss) bool { return !l.New && l.To <= l.From })
	return loss, err
}

// readEnd returns the topic id in a log's folder, which may be "", and where its last segment ends.
func (n *node) readEnd(folder string) (topicID string, end int64, err error) {
	if folder == "" {
		return "", 0, nil
	}
	label, err := vfs.ReadFile(n.Disk, filepath.Join(folder, labelFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", 0, err
	}
	entries, err := n.Disk.List(folder)
	for _, entry := range slices.Backward(entries) {
		if base, suffix, ok := logfile.ParseName(entry.Name); ok && suffix == logSuffix {
			outline, err := logfile.Trace(n.Disk, filepath.Join(folder, entry.Name), filepath.Join(folder, logfile.Name(base, indexSuffix)), base)
			return labelled(label), outline.End, err
		}
	}
	return labelled(label), 0, err
}

// labelled returns the topic id in the text of a partition.metadata.
func labelled(text []byte) string {
	_, id, _ := strings.Cut(string(text), "topic_id:")
	return strings.TrimSpace(id)
}
