package group

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

// checkHeartbeat refuses a request that is wrong whatever the state of its group.
func (m *Machine) checkHeartbeat(req *heartbeatRequest) error {
	joins := req.MemberEpoch == joinEpoch
	var fault string
	switch {
	case isBlank(req.Group):
		fault = "the group id is empty"
	case isBlank(req.MemberID) && (req.Version >= 1 || !joins):
		fault = "the member id is empty"
	case req.InstanceID != nil && isBlank(*req.InstanceID):
		fault = "the instance id is empty"
	case req.RackID != nil && isBlank(*req.RackID):
		fault = "the rack id is empty"
	case req.MemberEpoch < awayEpoch:
		fault = "the member epoch is below -2"
	case req.MemberEpoch == awayEpoch && req.InstanceID == nil:
		fault = "only a static member can leave with epoch -2"
	case joins && req.RebalanceTimeoutMillis == unchangedTimeout:
		fault = "a member that joins must give its rebalance timeout"
	case joins && (req.Topics == nil || len(req.Topics) > 0):
		fault = "a member that joins must give an empty list of partitions"
	case joins && !subscribes(req):
		fault = "a member that joins must give topic names or an expression"
	}
	if fault != "" {
		return kafkaerr.New(kerr.InvalidRequest, "%s", fault)
	}
	expression := textOf(req.SubscribedTopicRegex)
	if err := cmp.Or(checkTexts(req.Group, req.MemberID, textOf(req.InstanceID), textOf(req.RackID), expression), checkTexts(req.SubscribedTopicNames...)); err != nil {
		return err
	}
	if known := m.options.Settings().GroupConsumerAssignors; req.ServerAssignor != nil && !slices.Contains(known, *req.ServerAssignor) {
		return kafkaerr.New(kerr.UnsupportedAssignor, "assignor %.100q is not one of %v", *req.ServerAssignor, known)
	}
	if expression != "" {
		if _, err := compilePattern(expression); err != nil {
			return kafkaerr.New(kerr.InvalidRegularExpression, "%.1000s", err)
		}
	}
	return nil
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
