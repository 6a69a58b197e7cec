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

      # What follows is generated from the table of troubles by `make docs`.

      - alert: SazavaPosingAsBroker
        expr: sazava_trouble{condition="posing_as_broker"} == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: A caller that has proved no broker's registration was refused a replica's fetch or a commit marker."
          description: "Find the program at that address. A tool that reads records must use the replica id -1."
