package api

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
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
