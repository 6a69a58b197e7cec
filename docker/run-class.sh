#!/usr/bin/env bash
# kafka-run-class, for the classes that also have a script.
# These flags come before the class, and mean something only to the JVM.
while [[ ${1:-} == -loggc || ${1:-} == -name && $# -gt 1 ]]; do
  [[ $1 == -loggc ]] || shift
  shift
done
case ${1:-} in
  kafka.Kafka) tool=server-start ;;
  *.GetOffsetShell) tool=get-offsets ;;
  *.TopicCommand) tool=topics ;;
  *.ConfigCommand) tool=configs ;;
  *.AclCommand) tool=acls ;;
  *.ConsumerGroupCommand) tool=consumer-groups ;;
  *.ConsoleProducer) tool=console-producer ;;
  *.ConsoleConsumer) tool=console-consumer ;;
  *.ConsoleShareConsumer) tool=console-share-consumer ;;
  *.ShareGroupCommand) tool=share-groups ;;
  *.StreamsGroupCommand) tool=streams-groups ;;
  *.GroupsCommand) tool=groups ;;
  *.BrokerApiVersionsCommand) tool=broker-api-versions ;;
  *.DumpLogSegments) tool=dump-log ;;
  *.ClusterTool) tool=cluster ;;
  *.ConsumerPerformance) tool=consumer-perf-test ;;
  *.ProducerPerformance) tool=producer-perf-test ;;
  *.DeleteRecordsCommand) tool=delete-records ;;
  *.FeatureCommand) tool=features ;;
  *.LeaderElectionCommand) tool=leader-election ;;
  *.LogDirsCommand) tool=log-dirs ;;
  *.MetadataQuorumCommand) tool=metadata-quorum ;;
  *.ReassignPartitionsCommand) tool=reassign-partitions ;;
  *.TransactionsCommand) tool=transactions ;;
  *.StorageTool) tool=storage ;;
  *)
    echo "kafka-run-class: this image has no Java, and no script for '${1:-}'" >&2
    exit 1
    ;;
esac
exec "kafka-$tool" "${@:2}"
