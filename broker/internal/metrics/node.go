package metrics

import (
	"runtime"

	"sazava/internal/etcdnode"
	"sazava/internal/version"
)

// collectNode gives what a node that is starting, or is only a controller, has too.
func (m *Metrics) collectNode(out sink) {
	out.gauge("build_info", "1, with the release and the Go that built it.", "version", "go").set(1, version.String(), runtime.Version())
	expiry := out.gauge("certificate_expiry_timestamp_seconds", "When the node's certificate ends.", "listener")
	for listener, end := range m.options.Certificates {
		expiry.set(end.Unix(), listener)
	}
	if etcd := m.options.Etcd(); etcd != nil {
		collectEtcd(out, etcd.Health(), etcd.Stats())
	}
}

func collectEtcd(out sink, health etcdnode.Health, member etcdnode.Stats) {
	out.gauge("etcd_has_quorum", "1 while this node can read the metadata through a quorum.").set(oneIf(!health.Unreachable && !health.NoQuorum))
	out.gauge("etcd_members_down", "Voters, or members of an external etcd, that this node does not reach.").set(int64(len(health.Down)))
	if !member.HasMember {
		return
	}
	out.gauge("etcd_leader", "1 on the voter that leads.").set(oneIf(member.IsLeader))
	out.gauge("etcd_term", "Raft's term, which rises with each election among the voters.").set(int64(member.Term))
	out.gauge("etcd_database_bytes", "The size of this voter's database, whose quota is 2 GiB.").set(member.DatabaseBytes)
	if member.BackedUpAt > 0 {
		out.gauge("metadata_backup_timestamp_seconds", "When this voter last backed the metadata up, which it does after changes.").set(member.BackedUpAt)
	}
}
