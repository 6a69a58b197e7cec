package etcdnode

import (
	"cmp"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/trouble"
)

// reasonBytesMax keeps a stranger's long text out of the log.
const reasonBytesMax = 400

// refusals reports what the controller port turns away, on either side of it.
type refusals struct {
	// log is sampled, since anyone can cause its lines.
	log   zerolog.Logger
	event *trouble.Event
}

func newRefusals(log zerolog.Logger, event *trouble.Event) *refusals {
	return &refusals{log.Sample(&zerolog.BurstSampler{Burst: 5, Period: remindEvery}), cmp.Or(event, new(trouble.Event))}
}

func (r *refusals) note(what, remote, reason string) {
	reason = strings.ToValidUTF8(reason[:min(len(reason), reasonBytesMax)], "?")
	r.log.Warn().Str("remote", remote).Str("reason", reason).Msg(what)
	r.event.Note(time.Now(), what+" at "+remote+": "+reason)
}

// Exposure says where the metadata is less shut than this node's settings ask, or returns "". It does not wait.
func (n *Node) Exposure() string {
	if n.gate != nil && n.gate.lastOpen.Load() {
		return "this voter asks for no proof until the cluster is at level 2"
	}
	if n.link.prover != nil {
		if ungated := n.link.prover.ungatedVoters(); len(ungated) > 0 {
			return "no proof is asked at " + strings.Join(ungated, ", ")
		}
	}
	return ""
}
