#!/usr/bin/env bash
# kafka-run-class, for the classes that also have a script.
case ${1:-} in
  kafka.Kafka) tool=server-start ;;
  *.GetOffsetShell) tool=get-offsets ;;
  *.TopicCommand) tool=topics ;;
  *.ConfigCommand) tool=configs ;;
  *.AclCommand) tool=acls ;;
  *.ConsumerGroupCommand) tool=consumer-groups ;;
  *.ConsoleProducer) tool=console-producer ;;
  *.ConsoleConsumer) tool=console-consumer ;;
  *.BrokerApiVersionsCommand) tool=broker-api-versions ;;
  *.DumpLogSegments) tool=dump-log ;;
  *.StorageTool) tool=storage ;;
  *)
    echo "kafka-run-class: this image has no Java, and no script for '${1:-}'" >&2
    exit 1
    ;;
esac
exec "kafka-$tool" "${@:2}"
