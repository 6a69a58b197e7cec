package streams

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/streams/record"
	"sazava/coordinator/streams/task"
	"sazava/coordinator/streams/topology"
	"sazava/internal/kafkaerr"
)

type request = kmsg.StreamsGroupHeartbeatRequest

// unchangedTimeout stands for the rebalance timeout that the member has already given.
const unchangedTimeout = -1

// A Heartbeat is a request that has passed the checks that need no state.
type Heartbeat struct {
	*request
	client group.Client
	// checkTopic returns an error if the client may not know of a topic.
	checkTopic func(string) error
	// offered is nil unless the member joins.
	offered *plan
	claimed claim
	// offsets and endOffsets are nil if they have not changed.
	offsets, endOffsets map[task.ID]int64

	// confirmed is set by Confirm.
	confirmed       bool
	creationFailure error
}

// ReadHeartbeat refuses a request that is wrong whatever the state of its group.
func ReadHeartbeat(client group.Client, req *request, checkTopic func(string) error) (*Heartbeat, error) {
	if fault := cmp.Or(identityFault(req), joinFault(req), sizeFault(req)); fault != "" {
		return nil, kafkaerr.New(kerr.InvalidRequest, "%s", fault)
	}
	h := &Heartbeat{request: req, client: client, checkTopic: checkTopic, offsets: offsetsOf(req.TaskOffsets), endOffsets: offsetsOf(req.TaskEndOffsets)}
	if req.ActiveTasks != nil {
		h.claimed = claim(task.FromLists(req.ActiveTasks, req.StandbyTasks, req.WarmupTasks))
	}
	if req.Topology == nil {
		return h, nil
	}
	offered := (*topology.Topology)(req.Topology)
	if err := offered.Check(); err != nil {
		return nil, err
	}
	h.offered = newPlan(offered)
	return h, h.checkTopics(h.offered)
}

func (h *Heartbeat) checkTopics(p *plan) error {
	for _, topic := range p.topics {
		if err := h.checkTopic(topic); err != nil {
			return err
		}
	}
	return nil
}

func identityFault(req *request) string {
	switch {
	case isBlank(req.Group):
		return "the group id is empty"
	case isBlank(req.MemberID):
		return "the member id is empty"
	case req.InstanceID != nil && isBlank(*req.InstanceID):
		return "the instance id is empty"
	case req.RackID != nil && isBlank(*req.RackID):
		return "the rack id is empty"
	case req.MemberEpoch < awayEpoch:
		return "the member epoch is below -2"
	case req.MemberEpoch == awayEpoch && req.InstanceID == nil:
		return "only a static member can leave with epoch -2"
	}
	return ""
}

func joinFault(req *request) string {
	joins, listsTasks := req.MemberEpoch == joinEpoch, req.ActiveTasks != nil
	switch {
	case listsTasks != (req.StandbyTasks != nil) || listsTasks != (req.WarmupTasks != nil):
		return "the three lists of tasks must all be given, or all be null"
	case req.RebalanceTimeoutMillis < unchangedTimeout:
		return "the rebalance timeout is negative"
	case !joins && req.Topology != nil:
		return "only a member that joins may give a topology"
	case !joins:
		return ""
	case req.Topology == nil:
		return "a member that joins must give its topology"
	case req.RebalanceTimeoutMillis == unchangedTimeout:
		return "a member that joins must give its rebalance timeout"
	case !listsTasks || len(req.ActiveTasks)+len(req.StandbyTasks)+len(req.WarmupTasks) > 0:
		return "a member that joins must give three empty lists of tasks"
	}
	return ""
}

func sizeFault(req *request) string {
	longest := max(len(req.Group), len(req.MemberID), len(textOf(req.InstanceID)), len(textOf(req.RackID)), len(textOf(req.ProcessID)))
	if req.UserEndpoint != nil {
		longest = max(longest, len(req.UserEndpoint.Host))
	}
	for _, tag := range req.ClientTags {
		longest = max(longest, len(tag.Key), len(tag.Value))
	}
	var tasks, longestID int
	for _, run := range slices.Concat(req.ActiveTasks, req.StandbyTasks, req.WarmupTasks) {
		tasks, longestID = tasks+len(run.Partitions), max(longestID, len(run.SubtopologyID))
	}
	switch tasks = max(tasks, len(req.TaskOffsets), len(req.TaskEndOffsets)); {
	case longest > record.TextMax:
		return fmt.Sprintf("a name of %d bytes is longer than the limit of %d", longest, record.TextMax)
	case longestID > topology.IDBytesMax:
		return fmt.Sprintf("a subtopology's id has %d bytes, and the limit is %d", longestID, topology.IDBytesMax)
	case tasks > topology.TasksMax:
		return fmt.Sprintf("the request names %d tasks, and the limit is %d", tasks, topology.TasksMax)
	}
	return ""
}

func offsetsOf(sent []kmsg.TaskOffset) map[task.ID]int64 {
	if sent == nil {
		return nil
	}
	offsets := map[task.ID]int64{}
	for _, o := range sent {
		offsets[task.ID{Subtopology: o.SubtopologyID, Partition: o.Partition}] = o.Offset
	}
	return offsets
}

// redescribe applies the fields that the request has.
func (h *Heartbeat) redescribe(described record.Member) record.Member {
	if h.offered != nil {
		// A join says all: nothing is inherited from a predecessor with other settings.
		described = record.Member{InstanceID: cmp.Or(textOf(h.InstanceID), described.InstanceID), TopologyEpoch: h.offered.Epoch}
	}
	described.ClientID, described.ClientHost = h.client.ID, h.client.Host
	if h.RackID != nil {
		described.RackID = *h.RackID
	}
	if h.RebalanceTimeoutMillis != unchangedTimeout {
		described.RebalanceTimeoutMillis = h.RebalanceTimeoutMillis
	}
	if h.ProcessID != nil {
		described.ProcessID = *h.ProcessID
	}
	if h.UserEndpoint != nil {
		described.Endpoint = &record.Endpoint{Host: h.UserEndpoint.Host, Port: h.UserEndpoint.Port}
	}
	if h.ClientTags != nil {
		described.Tags = map[string]string{}
		for _, tag := range h.ClientTags {
			described.Tags[tag.Key] = tag.Value
		}
	}
	return described
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func textOf(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
