# Alert rules for Prometheus. They expect one scrape job for each cluster, with "sazava" in its name.
groups:
  - name: sazava
    rules:
      - alert: SazavaNodeDown
        expr: up{job=~".*sazava.*"} == 0 or sazava_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or is not part of its cluster."

      - alert: SazavaNoSingleController
        expr: sum by (job) (sazava_controller) != 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} brokers take themselves for the controller. Check that etcd has a quorum."

      - alert: SazavaPartitionsOffline
        expr: max by (job) (sazava_cluster_offline_partitions) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions have no leader. Bring back a broker that holds their replicas."

      - alert: SazavaPartitionsUnderMinISR
        expr: sum by (job) (sazava_under_min_isr_partitions) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions refuse acks=all, for want of in-sync replicas."

      - alert: SazavaPartitionsUnderReplicated
        expr: sum by (job) (sazava_under_replicated_partitions) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} partitions have a replica out of sync."

      - alert: SazavaUncleanLeaderChange
        expr: increase(sazava_unclean_leader_changes_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} took over a partition from outside its ISR. Committed records may be lost."

      - alert: SazavaISRFlapping
        expr: sum by (job) (rate(sazava_isr_shrinks_total[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Replicas keep falling out of sync. Look for a slow disk or network."

      - alert: SazavaLogDirFailed
        expr: sazava_log_dir_failed == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dir }} on {{ $labels.instance }} has failed."

      - alert: SazavaDiskFillingUp
        expr: >-
          sazava_log_dir_free_bytes / sazava_log_dir_capacity_bytes < 0.1
          or (sazava_log_dir_free_bytes / sazava_log_dir_capacity_bytes < 0.4 and predict_linear(sazava_log_dir_free_bytes[1h], 4 * 3600) < 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dir }} on {{ $labels.instance }} is nearly full, or will be within four hours."

      - alert: SazavaProduceSlow
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(sazava_request_duration_seconds_bucket{api="Produce"}[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One produce in a hundred takes {{ $value | humanizeDuration }} on {{ $labels.instance }}."

      - alert: SazavaGroupFallingBehind
        expr: >-
          sum by (job, group, topic) (sazava_group_lag_records) > 10000
          and sum by (job, group, topic) (deriv(sazava_group_lag_records[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.group }} is {{ $value }} records behind in {{ $labels.topic }}, and losing ground."

      - alert: SazavaRunningOutOfFiles
        expr: process_open_fds{job=~".*sazava.*"} / process_max_fds > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has nearly reached its limit of open files."

      - alert: SazavaServerErrors
        expr: sum by (job, api, code) (rate(sazava_request_errors_total{code=~"UNKNOWN_SERVER_ERROR|KAFKA_STORAGE_ERROR|CORRUPT_MESSAGE|NOT_ENOUGH_REPLICAS.*|REQUEST_TIMED_OUT"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.api }} keeps failing with {{ $labels.code }}."

      - alert: SazavaLoginsFailing
        expr: sum by (job) (rate(sazava_failed_logins_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Clients keep failing to log in. The brokers' logs name their addresses."

      - alert: SazavaRequestsDenied
        expr: sum by (job) (rate(sazava_denials_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The ACLs keep refusing requests. The brokers' logs name the principals."

      - alert: SazavaClientsThrottled
        expr: sum by (job) (rate(sazava_throttled_seconds_total[5m])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Clients spend much of their time waiting for their quotas."

      - alert: SazavaFollowerFallingBehind
        expr: sum by (job, follower) (sazava_follower_lag_records) > 100000 and sum by (job, follower) (deriv(sazava_follower_lag_records[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Broker {{ $labels.follower }} lacks {{ $value }} records, and is losing ground. If replicas are moving to it, raise their throttle."

      - alert: SazavaCompactionFailing
        expr: increase(sazava_cleaner_failures_total[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot compact a log, which goes on growing. Its log says why."

      - alert: SazavaTransactionOpenLong
        expr: sazava_oldest_open_transaction_seconds > 1200
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A transaction has been open for {{ $value | humanizeDuration }}, and holds read_committed consumers back."

      - alert: SazavaJournalFull
        expr: rate(sazava_journal_bypasses_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} is too slow or too full for its journal, so small writes are slow."

      - alert: SazavaCertificateExpiring
        expr: sazava_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.listener }} on {{ $labels.instance }} ends in {{ $value | humanizeDuration }}."

      - alert: SazavaEtcdNearQuota
        expr: sazava_etcd_database_bytes > 1.5 * 1024 * 1024 * 1024
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The metadata on {{ $labels.instance }} is near etcd's quota of 2 GiB."

      - alert: SazavaEtcdElectsOften
        expr: max by (job) (changes(sazava_etcd_term[1h])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The voters keep electing leaders. Look for a slow disk or network."

      - alert: SazavaMixedReleases
        expr: count by (job) (count by (job, version) (sazava_build_info)) > 1
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: "The nodes have run different releases for a day."

      # What follows is generated from the table of troubles by `make docs`.

      - alert: SazavaEtcdUnreachable
        expr: sazava_trouble{condition="etcd_unreachable"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: No member of etcd answers. Nothing can fail over, no broker can start, and topics cannot change."
          description: "Start etcd or the voters, or mend the network to them."

      - alert: SazavaEtcdNoQuorum
        expr: sazava_trouble{condition="etcd_no_quorum"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The voters have no quorum. Nothing can fail over, no broker can start, and topics cannot change."
          description: "Bring back a majority of the voters, or of etcd's members."

      - alert: SazavaVoterDown
        expr: sazava_trouble{condition="voter_down"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: A voter, or a member of etcd, is down or cut off. The quorum has less to spare."
          description: "Bring it back before stopping another."

      - alert: SazavaEtcdOutOfSpace
        expr: sazava_trouble{condition="etcd_out_of_space"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: etcd has reached its quota and takes no writes. Nothing can fail over, and no broker can start."
          description: "Voters recover by themselves once the metadata fits. Compact and defragment an external etcd, then run `etcdctl alarm disarm`."

      - alert: SazavaEtcdCorrupt
        expr: sazava_trouble{condition="etcd_corrupt"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: etcd has found that its members differ, and takes no writes. Nothing can fail over."
          description: "With voters, back the metadata up and restore it. With an external etcd, replace the member that `etcdctl alarm list` names, and disarm the alarm."

      - alert: SazavaEtcdRefusesWrites
        expr: sazava_trouble{condition="etcd_refuses_writes"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: etcd turns down changes to the metadata, so a leader may not fail over."
          description: "Give etcd its default request limits, and the brokers every right under `etcd.prefix`."

      - alert: SazavaMetadataStale
        expr: sazava_trouble{condition="metadata_stale"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The broker does not keep up with the metadata, and may act on leaders that have changed."
          description: "Look for a stalled disk on it, or a member of etcd that hangs."

      - alert: SazavaNoController
        expr: sazava_trouble{condition="no_controller"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: No broker is the controller, so nothing can fail over."
          description: "The brokers' logs say why they cannot register."

      - alert: SazavaFailoverStuck
        expr: sazava_trouble{condition="failover_stuck"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Partitions are still led by a broker that has gone."
          description: "The controller's log says why it elects no other."

      - alert: SazavaBrokerDown
        expr: sazava_trouble{condition="broker_down"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: A broker of the cluster is not running, or is not ready."
          description: "Start it. If it has gone for good, drain it or wait for `auto.repair.delay.ms`, and run `sazava cluster forget`."

      - alert: SazavaRecordsDamaged
        expr: sazava_trouble{condition="records_damaged"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: A log holds damaged records that could not be mended yet, and readers stop at them."
          description: "Bring back the broker that may have a copy. If it is gone for good, reassign the partition without it."

      - alert: SazavaRecordsSetAside
        expr: sazava_trouble{condition="records_set_aside"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Damaged records of which no replica had a sound copy were taken out of a log, which goes on without them."
          description: "The broker's log names the *.damaged file that keeps their bytes. Look at the disk."

      - alert: SazavaDiskStalled
        expr: sazava_trouble{condition="disk_stalled"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: A write or sync of partitions that the broker leads has hung for over 10 s."
          description: "Look at the disk. Partitions that have another in-sync replica move there by themselves."

      - alert: SazavaLogDirFull
        expr: sazava_trouble{condition="log_dir_full"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: A log directory is full. Its replicas have stepped out where another can serve, and refuse writes elsewhere."
          description: "Free some space, delete topics or lower their retention. The replicas come back by themselves."

      - alert: SazavaMetadataDiskFull
        expr: sazava_trouble{condition="metadata_disk_full"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The volume of this voter's metadata is nearly full. The node lives on its reserve, and stops if that runs out."
          description: "Free some space on it."

      - alert: SazavaMetadataBackupFailed
        expr: sazava_trouble{condition="metadata_backup_failed"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: This voter cannot write its own backup of the metadata."
          description: "Free some space in `metadata.log.dir`, and run `sazava metadata backup` meanwhile."

      - alert: SazavaMetadataDamaged
        expr: sazava_trouble{condition="metadata_damaged"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: This voter found its copy of the metadata damaged, and has replaced it from the other voters or from its own backup."
          description: "Look at the disk."

      - alert: SazavaControllerWithoutVote
        expr: sazava_trouble{condition="controller_without_vote"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The settings make this node a controller, but it has no vote and holds no copy of the metadata."
          description: "Give it `process.roles=broker` and take it out of the list of voters, or run `sazava cluster voters add`."

      - alert: SazavaLogMoveFailed
        expr: sazava_trouble{condition="log_move_failed"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: A replica could not be moved to another log directory, and stays where it was."
          description: "Mend the cause, and ask for the move again."

      - alert: SazavaLogNameTaken
        expr: sazava_trouble{condition="log_name_taken"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Replicas are offline because their disk ignores case, and another topic's name differs from theirs only in case."
          description: "Move them to another broker, or delete one of the two topics and restart this broker."

      - alert: SazavaReplicasOffline
        expr: sazava_trouble{condition="replicas_offline"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The broker cannot use the logs of some of its replicas."
          description: "Its log gives the cause. Mend that, and restart the broker."

      - alert: SazavaCoordinatorNotLoaded
        expr: sazava_trouble{condition="coordinator_not_loaded"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The broker has not loaded groups or transactions that it coordinates, and refuses their requests."
          description: "Bring back the partitions' other replicas. If they are in sync, the broker's log gives the cause."

      - alert: SazavaInternalTopicMissing
        expr: sazava_trouble{condition="internal_topic_missing"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: Clients ask for groups or transactions, whose topic cannot be created."
          description: "Start more brokers, or lower `offsets.topic.replication.factor`, `transaction.state.log.replication.factor` and `share.coordinator.state.topic.replication.factor`."

      - alert: SazavaStreamsGroupNotReady
        expr: sazava_trouble{condition="streams_group_not_ready"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: A Kafka Streams application gets no tasks, since topics of its topology are missing or have the wrong number of partitions."
          description: "Create its source topics, and let it create its internal ones. If a source topic has been given more partitions, reset the application."

      - alert: SazavaShareStateUnstored
        expr: sazava_trouble{condition="share_state_unstored"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: A share group's delivery state cannot be read or stored. Its consumers get no records from those partitions, and their acknowledgements fail."
          description: "Bring back the brokers that hold `__share_group_state`."

      - alert: SazavaDeadLettersStuck
        expr: sazava_trouble{condition="dead_letters_stuck"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: A share group's dead letters cannot be written. Their records wait, and the partition stops once its window is full."
          description: "Create or mend the topic that the particulars name. To give the records up instead, unset the group's `errors.deadletterqueue.topic.name`."

      - alert: SazavaShareSessionsRefused
        expr: sazava_trouble{condition="share_sessions_refused"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The broker turns share consumers away, since it has as many sessions as it may, or one has too many partitions."
          description: "Stop consumers that are not needed, or raise `group.share.max.share.sessions`."

      - alert: SazavaConnectionsRefused
        expr: sazava_trouble{condition="connections_refused"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The broker turns new clients away, since it has as many connections as it may."
          description: "Find the client that leaks connections, or raise the limit: `max.connections`, `max.connections.per.ip` or `ulimit -n`."

      - alert: SazavaPortCrowded
        expr: sazava_trouble{condition="port_crowded"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The HTTP port or the controller listener has as many connections as it may, and closes idle ones to make room."
          description: "Find who holds them, or raise `ulimit -n`."

      - alert: SazavaCountLimitReached
        expr: sazava_trouble{condition="count_limit_reached"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The cluster has as many partitions, ACLs, groups or transactional ids as it may, and refuses new ones."
          description: "Delete those that are not needed."

      - alert: SazavaCertificateExpired
        expr: sazava_trouble{condition="certificate_expired"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The node's certificate has expired, so those who check it cannot connect."
          description: "Replace the key store. The next connection reads it, with no restart."

      - alert: SazavaTokenKeysUnreadable
        expr: sazava_trouble{condition="token_keys_unreadable"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The broker cannot read the keys that sign OAuth tokens, and refuses each token whose key it lacks."
          description: "Check `sasl.oauthbearer.jwks.endpoint.url`, and the issuer."

      - alert: SazavaPosingAsBroker
        expr: sazava_trouble{condition="posing_as_broker"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: A caller that has proved no broker's registration was refused a replica's fetch or a commit marker."
          description: "Find the program at that address. A tool that reads records must use the replica id -1."

      - alert: SazavaMemoryShareUsed
        expr: sazava_trouble{condition="memory_share_used"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: New groups, offsets, members or transactions, or a very large request, are refused to stay within the memory limit."
          description: "Give the node more memory, or delete groups that nobody uses."

      - alert: SazavaControllerPortRefusal
        expr: sazava_trouble{condition="controller_port_refusal"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: This node's controller port has refused a caller, or a voter has refused this node."
          description: "If both are nodes, give them the same logins and super.users. Otherwise find the program at that address."

      - alert: SazavaControllerPortOpen
        expr: sazava_trouble{condition="controller_port_open"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The settings ask for logins or ACLs, but a voter serves the metadata to anyone who reaches its controller port."
          description: "Finish the upgrade, and give every voter the brokers' security settings."

      - alert: SazavaRegistryFailing
        expr: sazava_trouble{condition="registry_failing"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The schema registry could not answer a call, or store a change."
          description: "The particulars give the cause. Most often the registry's topic has no leader, or too few replicas in sync."

      - alert: SazavaRegistryReadOnly
        expr: sazava_trouble{condition="registry_read_only"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The schema registry refused a change, because another registry is running on this cluster."
          description: "Send changes to the other one, or stop it. If it uses another topic, name its group in `schema.registry.ignored.groups`."

      - alert: SazavaRegistryBadRecord
        expr: sazava_trouble{condition="registry_bad_record"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The schema registry's topic holds a record that cannot be read, or that gives one id to a second schema."
          description: "Find what else writes to the topic. A tombstone with the record's key removes it."

      - alert: SazavaConsoleLoginExposed
        expr: sazava_trouble{condition="console_login_exposed"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The console or the schema registry refused a login whose password crossed the network without TLS."
          description: "Change that password. Use HTTPS, or name the proxy that ends TLS in http.trusted.proxies."

      - alert: SazavaTierFailing
        expr: sazava_trouble{condition="tier_failing"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: The object store fails, or a segment cannot be copied to it. Writes go on, and what is not copied stays on disk until that is full."
          description: "Mend the store, the way to it, or the `rsm.config.storage` settings. `sazava_tier_pending_bytes` shows what waits."

      - alert: SazavaTierObjectBad
        expr: sazava_trouble{condition="tier_object_bad"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: An object is missing from the store or damaged, and readers stop at its records."
          description: "Put it back from the bucket's versions or a backup, or delete the records up to its end. Let no rule of the bucket expire objects."

      - alert: SazavaTierNotSetUp
        expr: sazava_trouble{condition="tier_not_set_up"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: The broker has replicas of tiered topics, but no object store. It can neither read their older records nor free its disk."
          description: "Give it the other brokers' `remote.log.storage.system.enable` and `rsm.config` settings."
