//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

const toolsPackage = "org.apache.kafka.tools."

// mainClasses gives the class that each of Kafka's bin/kafka-*.sh starts.
var mainClasses = map[string]string{
	"acls":                      toolsPackage + "AclCommand",
	"broker-api-versions":       toolsPackage + "BrokerApiVersionsCommand",
	"cluster":                   toolsPackage + "ClusterTool",
	"configs":                   toolsPackage + "ConfigCommand",
	"console-consumer":          toolsPackage + "consumer.ConsoleConsumer",
	"console-producer":          toolsPackage + "ConsoleProducer",
	"console-share-consumer":    toolsPackage + "consumer.ConsoleShareConsumer",
	"consumer-groups":           toolsPackage + "consumer.group.ConsumerGroupCommand",
	"consumer-perf-test":        toolsPackage + "ConsumerPerformance",
	"delete-records":            toolsPackage + "DeleteRecordsCommand",
	"dump-log":                  toolsPackage + "DumpLogSegments",
	"features":                  toolsPackage + "FeatureCommand",
	"get-offsets":               toolsPackage + "GetOffsetShell",
	"groups":                    toolsPackage + "GroupsCommand",
	"leader-election":           toolsPackage + "LeaderElectionCommand",
	"log-dirs":                  toolsPackage + "LogDirsCommand",
	"metadata-quorum":           toolsPackage + "MetadataQuorumCommand",
	"producer-perf-test":        toolsPackage + "ProducerPerformance",
	"reassign-partitions":       toolsPackage + "reassign.ReassignPartitionsCommand",
	"server-start":              "kafka.Kafka",
	"share-groups":              toolsPackage + "consumer.group.ShareGroupCommand",
	"storage":                   "kafka.tools.StorageTool",
	"streams-groups":            toolsPackage + "streams.StreamsGroupCommand",
	"streams-application-reset": toolsPackage + "StreamsResetter",
	"topics":                    toolsPackage + "TopicCommand",
	"transactions":              toolsPackage + "TransactionsCommand",
	"verifiable-consumer":       toolsPackage + "VerifiableConsumer",
	"verifiable-producer":       toolsPackage + "VerifiableProducer",
}

// tool is Kafka's kafka-<name>.sh.
func tool(t *testing.T, name string, args ...string) *command {
	t.Helper()
	class, ok := mainClasses[name]
	if !ok {
		t.Fatalf("mainClasses has no %q", name)
	}
	return java(t, kafkaJars, class, args...)
}

// java runs main, which is a class in the jars or the path of a .java file.
func java(t *testing.T, jars jarSet, main string, args ...string) *command {
	t.Helper()
	jvm := []string{
		"-Xmx768M", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", // a quick start matters more than speed
		"-Dlog4j2.configurationFile=testdata/log4j2.properties",
		"-cp", classPath(t, jars), main,
	}
	return &command{t: t, program: "java", args: slices.Concat(jvm, args), shown: append([]string{main}, args...)}
}

func kcat(t *testing.T, args ...string) *command {
	return &command{t: t, program: "kcat", args: args, shown: append([]string{"kcat"}, args...)}
}

// tempFile returns the path of a new file that holds content.
func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	succeed(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
