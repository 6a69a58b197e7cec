package broker

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/extension"
	"sazava/internal/metadata"
)

// hasGroup also notes the group's own settings.
func (s *stocktaker) hasGroup(kind, group string) bool {
	if len(insist(s.t, connect(s.t, s.b), &kmsg.ListGroupsRequest{Version: 5, TypesFilter: []string{kind}}).Groups) == 0 {
		return false
	}
	s.note("%s group %s", kind, group)
	resource := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group}
	for _, c := range request(s.t, s.b, &kmsg.DescribeConfigsRequest{Version: 4, Resources: []kmsg.DescribeConfigsRequestResource{resource}}).Resources[0].Configs {
		if c.Source == kmsg.ConfigSourceGroupConfig {
			s.note("  setting %s=%s", c.Name, *c.Value)
		}
	}
	return true
}

func (s *stocktaker) shareGroups() {
	if !s.hasGroup("share", "q") {
		return
	}
	group := request(s.t, s.b, &kmsg.ShareGroupDescribeRequest{Version: 1, GroupIDs: []string{"q"}}).Groups[0]
	s.note("  %s, epoch %d, assigned in %d, start+lag %s", group.GroupState, group.GroupEpoch, group.AssignmentEpoch, queueOffsets(s.t, s.b))
	for _, m := range group.Members {
		s.note("  member %s: epoch %d, subscribed to %v", m.MemberID, m.MemberEpoch, m.SubscribedTopicNames)
		for _, assigned := range m.Assignment.TopicPartitions {
			s.note("    reads %s %v", assigned.Topic, assigned.Partitions)
		}
	}
}

const deliveriesLine = "share group q is due %s\n"

// deliveries takes the records that the share group is due. It is no part of the inventory, since it changes their counts.
func deliveries(t *testing.T, b *Broker) string {
	topic := b.image().Topic("t")
	if topic == nil {
		return ""
	}
	ann := &worker{t: t, conn: connect(t, b), id: "ann", topic: topic.ID}
	return fmt.Sprintf(deliveriesLine, acquiredIn(t, send(t, ann.conn, ann.fetching(100, 30_000))))
}

func (s *stocktaker) streamsGroups() {
	if !s.hasGroup("streams", "app") {
		return
	}
	group := request(s.t, s.b, &kmsg.StreamsGroupDescribeRequest{Groups: []string{"app"}}).Groups[0]
	s.note("  %s, epoch %d, assigned in %d", group.State, group.Epoch, group.AssignmentEpoch)
	if group.Topology != nil {
		for _, sub := range group.Topology.Subtopologies {
			s.note("  subtopology %s reads %v", sub.SubtopologyID, sub.SourceTopics)
			for _, changelog := range sub.StateChangelogTopics {
				s.note("    changelog %s of %d", changelog.Topic, changelog.NumPartitions)
				for _, c := range changelog.Configs {
					s.note("      %s=%s", c.Key, c.Value)
				}
			}
		}
	}
	for _, m := range group.Members {
		s.note("  member %s of %s: epoch %d", m.MemberID, m.ProcessID, m.MemberEpoch)
		for _, tasks := range m.Assignment.ActiveTasks {
			s.note("    runs %s %v", tasks.SubtopologyID, tasks.Partitions)
		}
		for _, tasks := range m.TargetAssignment.ActiveTasks {
			s.note("    is to run %s %v", tasks.SubtopologyID, tasks.Partitions)
		}
	}
}

func (s *stocktaker) schemas() {
	if s.b.image().Topic("_schemas") == nil {
		return
	}
	for _, path := range []string{
		"/subjects", "/subjects?deleted=true", "/subjects/avro/versions", "/subjects/avro/versions?deleted=true", "/schemas/ids/1/schema",
		"/subjects/avro/versions/2/schema", "/subjects/json/versions/1/schema", "/subjects/proto/versions/1/schema",
		"/subjects/avro/versions/2/referencedby", "/config/avro", "/mode/json",
	} {
		req, err := http.NewRequestWithContext(testContext(s.t), http.MethodGet, s.b.RegistryURL()+path, nil)
		must(s.t, err)
		req.Close = true
		resp, err := http.DefaultClient.Do(req)
		must(s.t, err)
		body, err := io.ReadAll(resp.Body)
		must(s.t, errors.Join(err, resp.Body.Close()))
		s.note("registry %s: %d %q", path, resp.StatusCode, strings.TrimSpace(string(body)))
	}
}

// tier notes what the bucket alone could give back. The records were read with their topics.
func (s *stocktaker) tier() {
	for entry := range s.b.image().Entries(metadata.TierEntries).All() {
		s.note("objects of %s: %v", entry.Name, entry.Values)
		restore := &extension.Restore{Topic: entry.Values[metadata.TierName], As: "trial", DryRun: true}
		answer, err := extension.Ask(testContext(s.t), newClient(s.t, s.b), extension.Question{Restore: restore})
		must(s.t, err)
		for _, p := range answer.Restored.Partitions {
			s.note("  partition %d can be restored from %d to %d", p.Partition, p.Start, p.End)
		}
	}
}
