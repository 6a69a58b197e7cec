package troubles

import (
	"time"

	"sazava/internal/trouble"
)

// Conditions lists every state in which a node refuses work or cannot fail over.
// A row gives a repeated warning, a series of sazava_trouble, a line in /readyz,
// `sazava cluster describe` and the console, and, after
// `make docs`, an alert in deploy/ and a row in docs/reference/troubles.md.
//
// Wrap an observer in onBroker or onNode, which call it only while the parts
// that it looks at are running. For something that happens and is over, such as
// a refusal, let its package keep a trouble.Event.
func (n *Node) Conditions() []trouble.Condition {
	return append([]trouble.Condition{{
		Name: "not_ready", Severity: trouble.Critical, After: 30 * time.Second, Alert: "SazavaNodeDown",
		Meaning: "The node is not a ready member of its cluster, and serves no partition.",
		Remedy:  "Its log says what it waits for.",
		Observe: n.observeUnready,
	}, {
		Name: "partitions_offline", Severity: trouble.Critical, After: 3 * time.Second, Alert: "SazavaPartitionsOffline",
		Meaning: "Partitions have no leader, and can be neither written nor read.",
		Remedy:  "Bring back a broker that holds their replicas.",
		Observe: n.onBroker(n.observePartitions(isOffline)),
	}, {
		Name: "etcd_unreachable", Severity: trouble.Critical, After: 3 * time.Second,
		Meaning: "No member of etcd answers. Nothing can fail over, no broker can start, and topics cannot change.",
		Remedy:  "Start etcd or the voters, or mend the network to them.",
		Observe: n.onEtcd(etcdUnreachable),
	}, {
		Name: "etcd_no_quorum", Severity: trouble.Critical, After: 3 * time.Second,
		Meaning: "The voters have no quorum. Nothing can fail over, no broker can start, and topics cannot change.",
		Remedy:  "Bring back a majority of the voters, or of etcd's members.",
		Observe: n.onEtcd(etcdWithoutQuorum),
	}, {
		Name: "voter_down", Severity: trouble.Warning, After: 10 * time.Second,
		Meaning: "A voter, or a member of etcd, is down or cut off. The quorum has less to spare.",
		Remedy:  "Bring it back before stopping another.",
		Observe: n.onEtcd(membersDown),
	}, {
		Name: "etcd_out_of_space", Severity: trouble.Critical,
		Meaning: "etcd has reached its quota and takes no writes. Nothing can fail over, and no broker can start.",
		Remedy:  "Voters recover by themselves once the metadata fits. Compact and defragment an external etcd, then run `etcdctl alarm disarm`.",
		Observe: n.onEtcd(etcdOutOfSpace),
	}, {
		Name: "etcd_corrupt", Severity: trouble.Critical,
		Meaning: "etcd has found that its members differ, and takes no writes. Nothing can fail over.",
		Remedy:  "With voters, back the metadata up and restore it. With an external etcd, replace the member that `etcdctl alarm list` names, and disarm the alarm.",
		Observe: n.onEtcd(etcdCorrupt),
	}, {
		Name: "etcd_refuses_writes", Severity: trouble.Critical,
		Meaning: "etcd turns down changes to the metadata, so a leader may not fail over.",
		Remedy:  "Give etcd its default request limits, and the brokers every right under `etcd.prefix`.",
		Observe: n.onBroker(n.observeEtcdRefusal),
	}, {
		Name: "metadata_stale", Severity: trouble.Critical, After: 15 * time.Second,
		Meaning: "The broker does not keep up with the metadata, and may act on leaders that have changed.",
		Remedy:  "Look for a stalled disk on it, or a member of etcd that hangs.",
		Observe: n.onBroker(n.observeStaleMetadata()),
	}, {
		Name: "no_controller", Severity: trouble.Critical, After: 5 * time.Second,
		Meaning: "No broker is the controller, so nothing can fail over.",
		Remedy:  "The brokers' logs say why they cannot register.",
		Observe: n.onBroker(n.observeNoController),
	}, {
		Name: "failover_stuck", Severity: trouble.Critical, After: 10 * time.Second,
		Meaning: "Partitions are still led by a broker that has gone.",
		Remedy:  "The controller's log says why it elects no other.",
		Observe: n.onBroker(n.observePartitions(n.isLedByTheDead)),
	}, {
		Name: "broker_down", Severity: trouble.Warning, After: 30 * time.Second,
		Meaning: "A broker of the cluster is not running, or is not ready.",
		Remedy:  "Start it. If it has gone for good, drain it or wait for `auto.repair.delay.ms`, and run `sazava cluster forget`.",
		Observe: n.onBroker(n.observeBrokersDown),
	}, {
		Name: "under_min_isr", Severity: trouble.Critical, After: 3 * time.Second, Alert: "SazavaPartitionsUnderMinISR",
		Meaning: "Partitions that the broker leads have fewer in-sync replicas than `min.insync.replicas`, and refuse `acks=all`.",
		Remedy:  "Bring back the brokers that hold their other replicas.",
		Observe: n.onBroker(n.observePartitions(n.isUnderMinISR)),
	}, {
		Name: "under_replicated", Severity: trouble.Warning, After: 30 * time.Second, Alert: "SazavaPartitionsUnderReplicated",
		Meaning: "Partitions that the broker leads have a replica out of sync, to which they cannot fail over.",
		Remedy:  "Bring back its broker. If that runs, its log says why it cannot fetch.",
		Observe: n.onBroker(n.observePartitions(n.isUnderReplicated)),
	}, {
		Name: "log_dir_failed", Severity: trouble.Critical, Alert: "SazavaLogDirFailed",
		Meaning: "A log directory has failed, and its replicas are offline.",
		Remedy:  "Mend or replace the disk, and restart the broker.",
		Observe: n.onBroker(n.observeFailedDirs),
	}, {
		Name: "records_damaged", Severity: trouble.Critical, After: 3 * time.Second,
		Meaning: "A log holds damaged records that could not be mended yet, and readers stop at them.",
		Remedy:  "Bring back the broker that may have a copy. If it is gone for good, reassign the partition without it.",
		Observe: n.onBroker(func(time.Time) string { return someOf(n.Parts.Replicas.DamageWaiting()) }),
	}, {
		Name: "records_set_aside", Severity: trouble.Critical,
		Meaning: "Damaged records of which no replica had a sound copy were taken out of a log, which goes on without them.",
		Remedy:  "The broker's log names the *.damaged file that keeps their bytes. Look at the disk.",
		Observe: n.onBroker(func(now time.Time) string { return n.Parts.Replicas.ObserveSetAside(now) }),
	}, {
		Name: "disk_stalled", Severity: trouble.Critical,
		Meaning: "A write or sync of partitions that the broker leads has hung for over 10 s.",
		Remedy:  "Look at the disk. Partitions that have another in-sync replica move there by themselves.",
		Observe: n.onBroker(n.observeStalledDisks),
	}, {
		Name: "log_dir_full", Severity: trouble.Critical,
		Meaning: "A log directory is full. Its replicas have stepped out where another can serve, and refuse writes elsewhere.",
		Remedy:  "Free some space, delete topics or lower their retention. The replicas come back by themselves.",
		Observe: n.onBroker(func(time.Time) string { return someOf(n.Parts.Store.FullDirs()) }),
	}, {
		Name: "metadata_disk_full", Severity: trouble.Critical,
		Meaning: "The volume of this voter's metadata is nearly full. The node lives on its reserve, and stops if that runs out.",
		Remedy:  "Free some space on it.",
		Observe: n.onNode(func(time.Time) string { return n.Etcd.Load().Shortage() }),
	}, {
		Name: "metadata_backup_failed", Severity: trouble.Warning,
		Meaning: "This voter cannot write its own backup of the metadata.",
		Remedy:  "Free some space in `metadata.log.dir`, and run `sazava metadata backup` meanwhile.",
		Observe: n.onNode(func(now time.Time) string { return n.Etcd.Load().BackupFailure().Observe(now) }),
	}, {
		Name: "metadata_damaged", Severity: trouble.Warning,
		Meaning: "This voter found its copy of the metadata damaged, and has replaced it from the other voters or from its own backup.",
		Remedy:  "Look at the disk.",
		Observe: n.onNode(func(now time.Time) string { return n.Etcd.Load().Damage().Observe(now) }),
	}, {
		Name: "controller_without_vote", Severity: trouble.Warning, After: 30 * time.Second,
		Meaning: "The settings make this node a controller, but it has no vote and holds no copy of the metadata.",
		Remedy:  "Give it `process.roles=broker` and take it out of the list of voters, or run `sazava cluster voters add`.",
		Observe: n.onNode(func(time.Time) string { return n.Etcd.Load().WithoutVote() }),
	}, {
		Name: "log_move_failed", Severity: trouble.Warning,
		Meaning: "A replica could not be moved to another log directory, and stays where it was.",
		Remedy:  "Mend the cause, and ask for the move again.",
		Observe: n.onBroker(func(now time.Time) string { return n.Parts.Store.MoveFailures.Observe(now) }),
	}, {
		Name: "log_name_taken", Severity: trouble.Critical, After: 5 * time.Second,
		Meaning: "Replicas are offline because their disk ignores case, and another topic's name differs from theirs only in case.",
		Remedy:  "Move them to another broker, or delete one of the two topics and restart this broker.",
		Observe: n.onBroker(func(time.Time) string { return someOf(n.Parts.Store.NameCollisions()) }),
	}, {
		Name: "replicas_offline", Severity: trouble.Critical,
		Meaning: "The broker cannot use the logs of some of its replicas.",
		Remedy:  "Its log gives the cause. Mend that, and restart the broker.",
		Observe: n.onBroker(n.observePartitions(n.hasFailedHere)),
	}, {
		Name: "coordinator_not_loaded", Severity: trouble.Critical, After: 10 * time.Second,
		Meaning: "The broker has not loaded groups or transactions that it coordinates, and refuses their requests.",
		Remedy:  "Bring back the partitions' other replicas. If they are in sync, the broker's log gives the cause.",
		Observe: n.onBroker(n.observeUnloadedCoordinators),
	}, {
		Name: "internal_topic_missing", Severity: trouble.Critical, After: 5 * time.Second,
		Meaning: "Clients ask for groups or transactions, whose topic cannot be created.",
		Remedy:  "Start more brokers, or lower `offsets.topic.replication.factor`, `transaction.state.log.replication.factor` and `share.coordinator.state.topic.replication.factor`.",
		Observe: n.onBroker(n.observeUncreatedTopics),
	}, {
		Name: "streams_group_not_ready", Severity: trouble.Warning,
		Meaning: "A Kafka Streams application gets no tasks, since topics of its topology are missing or have the wrong number of partitions.",
		Remedy:  "Create its source topics, and let it create its internal ones. If a source topic has been given more partitions, reset the application.",
		Observe: n.onBroker(func(now time.Time) string { return n.Parts.Coordinator.ObserveStreams(now) }),
	}, {
		Name: "share_state_unstored", Severity: trouble.Critical,
		Meaning: "A share group's delivery state cannot be read or stored. Its consumers get no records from those partitions, and their acknowledgements fail.",
		Remedy:  "Bring back the brokers that hold `__share_group_state`.",
		Observe: n.onBroker(func(now time.Time) string { return n.Parts.Coordinator.Shares.Unstored.Observe(now) }),
	}, {
		Name: "dead_letters_stuck", Severity: trouble.Critical,
		Meaning: "A share group's dead letters cannot be written. Their records wait, and the partition stops once its window is full.",
		Remedy:  "Create or mend the topic that the particulars name. To give the records up instead, unset the group's `errors.deadletterqueue.topic.name`.",
		Observe: n.onBroker(func(now time.Time) string { return n.Parts.Coordinator.Shares.StuckLetters.Observe(now) }),
	}, {
		Name: "share_sessions_refused", Severity: trouble.Critical,
		Meaning: "The broker turns share consumers away, since it has as many sessions as it may, or one has too many partitions.",
		Remedy:  "Stop consumers that are not needed, or raise `group.share.max.share.sessions`.",
		Observe: n.onBroker(func(now time.Time) string { return n.Parts.Coordinator.Shares.Refusals.Observe(now) }),
	}, {
		Name: "connections_refused", Severity: trouble.Critical,
		Meaning: "The broker turns new clients away, since it has as many connections as it may.",
		Remedy:  "Find the client that leaks connections, or raise the limit: `max.connections`, `max.connections.per.ip` or `ulimit -n`.",
		Observe: n.ClientsRefused.Observe,
	}, {
		Name: "port_crowded", Severity: trouble.Warning,
		Meaning: "The HTTP port or the controller listener has as many connections as it may, and closes idle ones to make room.",
		Remedy:  "Find who holds them, or raise `ulimit -n`.",
		Observe: n.observeFullPorts,
	}, {
		Name: "count_limit_reached", Severity: trouble.Critical,
		Meaning: "The cluster has as many partitions, ACLs, groups or transactional ids as it may, and refuses new ones.",
		Remedy:  "Delete those that are not needed.",
		Observe: n.onBroker(n.observeCountLimits),
	}, {
		Name: "certificate_expired", Severity: trouble.Critical,
		Meaning: "The node's certificate has expired, so those who check it cannot connect.",
		Remedy:  "Replace the key store. The next connection reads it, with no restart.",
		Observe: n.observeExpiredCertificates,
	}, {
		Name: "token_keys_unreadable", Severity: trouble.Critical,
		Meaning: "The broker cannot read the keys that sign OAuth tokens, and refuses each token whose key it lacks.",
		Remedy:  "Check `sasl.oauthbearer.jwks.endpoint.url`, and the issuer.",
		Observe: n.observeTokenKeys,
	}, {
		Name: "posing_as_broker", Severity: trouble.Warning,
		Meaning: "A caller that has proved no broker's registration was refused a replica's fetch or a commit marker.",
		Remedy:  "Find the program at that address. A tool that reads records must use the replica id -1.",
		Observe: n.Posing.Observe,
	}, {
		Name: "memory_share_used", Severity: trouble.Critical,
		Meaning: "New groups, offsets, members or transactions, or a very large request, are refused to stay within the memory limit.",
		Remedy:  "Give the node more memory, or delete groups that nobody uses.",
		Observe: n.onBroker(n.observeMemory),
	}, {
		Name: "controller_port_refusal", Severity: trouble.Warning,
		Meaning: "This node's controller port has refused a caller, or a voter has refused this node.",
		Remedy:  "If both are nodes, give them the same logins and super.users. Otherwise find the program at that address.",
		Observe: n.RefusedAtController.Observe,
	}, {
		Name: "controller_port_open", Severity: trouble.Warning, After: 10 * time.Second,
		Meaning: "The settings ask for logins or ACLs, but a voter serves the metadata to anyone who reaches its controller port.",
		Remedy:  "Finish the upgrade, and give every voter the brokers' security settings.",
		Observe: n.onNode(func(time.Time) string { return n.Etcd.Load().Exposure() }),
	}, {
		Name: "registry_failing", Severity: trouble.Critical,
		Meaning: "The schema registry could not answer a call, or store a change.",
		Remedy:  "The particulars give the cause. Most often the registry's topic has no leader, or too few replicas in sync.",
		Observe: n.onRegistry(registryFailed),
	}, {
		Name: "registry_read_only", Severity: trouble.Warning,
		Meaning: "The schema registry refused a change, because another registry is running on this cluster.",
		Remedy:  "Send changes to the other one, or stop it. If it uses another topic, name its group in `schema.registry.ignored.groups`.",
		Observe: n.onRegistry(registryReadOnly),
	}, {
		Name: "registry_bad_record", Severity: trouble.Warning,
		Meaning: "The schema registry's topic holds a record that cannot be read, or that gives one id to a second schema.",
		Remedy:  "Find what else writes to the topic. A tombstone with the record's key removes it.",
		Observe: n.onRegistry(registryBadRecord),
	}, {
		Name: "console_login_exposed", Severity: trouble.Warning,
		Meaning: "The console or the schema registry refused a login whose password crossed the network without TLS.",
		Remedy:  "Change that password. Use HTTPS, or name the proxy that ends TLS in http.trusted.proxies.",
		Observe: n.ExposedLogin.Observe,
	}}, n.tierConditions()...)
}
