package troubles

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sazava/internal/etcdnode"
)

// onEtcd observes from the moment that the node has its etcd, which may be long before it has joined.
func (n *Node) onEtcd(observe func(etcdnode.Health) string) observer {
	return func(time.Time) string {
		if etcd := n.Etcd.Load(); etcd != nil {
			return observe(etcd.Health())
		}
		return ""
	}
}

func etcdUnreachable(h etcdnode.Health) string {
	return detailIf(h.Unreachable, membersDown(h))
}

func etcdWithoutQuorum(h etcdnode.Health) string {
	return detailIf(h.NoQuorum, cmp.Or(membersDown(h), "its members answer, but serve no read"))
}

func membersDown(h etcdnode.Health) string {
	return detailIf(len(h.Down) > 0, "down: "+strings.Join(h.Down, ", "))
}

func etcdOutOfSpace(h etcdnode.Health) string { return detailIf(h.OutOfSpace, "alarm NOSPACE") }

func etcdCorrupt(h etcdnode.Health) string { return detailIf(h.Corrupt, "alarm CORRUPT") }

func detailIf(holds bool, detail string) string {
	if !holds {
		return ""
	}
	return detail
}

// observeStaleMetadata tells a broker that is stuck from one that is always a little behind a busy cluster.
func (n *Node) observeStaleMetadata() observer {
	var last int64
	return func(time.Time) string {
		before := last
		last = n.Parts.Controller.Progress()
		return detailIf(last == before && n.Parts.Controller.Behind(), fmt.Sprint("it stands at revision ", last))
	}
}

func (n *Node) observeEtcdRefusal(now time.Time) string { return n.Parts.Controller.Refusal(now) }
