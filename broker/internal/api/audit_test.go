package api

import (
	"bytes"
	"slices"
	"testing"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

// Any client can send this, whatever its rights.
func TestTheAuditSpendsNothingOnTheSettingsOfARefusedTopic(t *testing.T) {
	configs := slices.Repeat([]kmsg.CreateTopicsRequestTopicConfig{{Name: "retention.ms", Value: new("1")}}, 1000)
	req := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "t", Configs: configs}}}
	resp := &kmsg.CreateTopicsResponse{Topics: []kmsg.CreateTopicsResponseTopic{{Topic: "t", ErrorCode: kerr.TopicAuthorizationFailed.Code}}}
	if allocations := testing.AllocsPerRun(1, func() { auditCreatedTopics(auditor{}, req, resp) }); allocations > 100 {
		t.Errorf("it takes %v allocations", allocations)
	}
}

func TestTheAuditLeavesOutWhatKafkaStreamsPurges(t *testing.T) {
	for topic, audited := range map[string]bool{
		"orders": true, "app-counts-changelog": true, "repartition": true, "orders-topic": true,
		"app-KSTREAM-AGGREGATE-STATE-STORE-0000000003-repartition": false, "app-join-subscription-response-topic": false,
		"app-KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION-0000000006-topic": false,
	} {
		var lines bytes.Buffer
		auditDeletedRecords(auditor{new(zerolog.New(&lines)), &protocol.Call{}}, nil, &kmsg.DeleteRecordsResponse{Topics: []kmsg.DeleteRecordsResponseTopic{
			{Topic: topic, Partitions: []kmsg.DeleteRecordsResponseTopicPartition{{LowWatermark: 5}}},
		}})
		if lines.Len() > 0 != audited {
			t.Errorf("for %s the log has %q", topic, &lines)
		}
	}
}
