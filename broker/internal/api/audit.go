package api

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/settings"
	"sazava/protocol"
)

// auditTextMax bounds the particulars of one change.
const auditTextMax = 2000

// An auditor logs who changed what. No log level silences it.
type auditor struct {
	logger *zerolog.Logger
	call   *protocol.Call
}

func (s *Server) auditor(call *protocol.Call) auditor { return auditor{&s.Logger, call} }

func (a auditor) log(resource, name, change string) {
	a.logger.Log().Str("level", "info").Str("audit", resource).Str("name", name[:min(len(name), loggedTextMax)]).
		Str("principal", a.call.Principal[:min(len(a.call.Principal), loggedTextMax)]).Stringer("host", a.call.RemoteAddr.Addr()).
		Str("client_id", a.call.ClientID[:min(len(a.call.ClientID), loggedTextMax)]).Str("change", change[:min(len(change), auditTextMax)]).Msg("changed")
}

func (a auditor) logIfDone(code int16, resource, name, change string) {
	if code == 0 {
		a.log(resource, name, change)
	}
}

// audited has what a request changed logged, from its answer.
func audited[Request kmsg.Request, Response kmsg.Response](r Route, changes func(auditor, Request, Response)) Route {
	r.audit = func(a auditor, req kmsg.Request, resp kmsg.Response) {
		changes(a, req.(Request), resp.(Response)) //nolint:errcheck,forcetypeassert // the key decides the types
	}
	return r
}

func auditCreatedTopics(a auditor, req *kmsg.CreateTopicsRequest, resp *kmsg.CreateTopicsResponse) {
	asked := map[string]kmsg.CreateTopicsRequestTopic{}
	for _, topic := range req.Topics {
		asked[topic.Topic] = topic
	}
	for _, t := range resp.Topics {
		if !req.ValidateOnly && t.ErrorCode == 0 {
			var configs strings.Builder
			for _, config := range asked[t.Topic].Configs {
				configs.WriteString(", " + config.Name + "=" + textOf(config.Value))
			}
			// The answer has no counts for a caller who may not see the topic's settings.
			partitions, replicas := max(t.NumPartitions, asked[t.Topic].NumPartitions), max(t.ReplicationFactor, asked[t.Topic].ReplicationFactor)
			a.log("topic", t.Topic, fmt.Sprintf("created with %d partitions of %d replicas%s", partitions, replicas, &configs))
		}
	}
}

func auditDeletedTopics(a auditor, _ *kmsg.DeleteTopicsRequest, resp *kmsg.DeleteTopicsResponse) {
	for _, t := range resp.Topics {
		a.logIfDone(t.ErrorCode, "topic", textOf(t.Topic), "deleted")
	}
}

func auditCreatedPartitions(a auditor, req *kmsg.CreatePartitionsRequest, resp *kmsg.CreatePartitionsResponse) {
	counts := map[string]int32{}
	for _, t := range req.Topics {
		counts[t.Topic] = t.Count
	}
	for _, t := range resp.Topics {
		if !req.ValidateOnly {
			a.logIfDone(t.ErrorCode, "topic", t.Topic, fmt.Sprintf("grown to %d partitions", counts[t.Topic]))
		}
	}
}

// auditDeletedRecords leaves out the repartition topics of Kafka Streams, which each application purges twice a minute.
func auditDeletedRecords(a auditor, _ *kmsg.DeleteRecordsRequest, resp *kmsg.DeleteRecordsResponse) {
	for _, t := range resp.Topics {
		if isRepartitionTopic(t.Topic) {
			continue
		}
		for _, p := range t.Partitions {
			a.logIfDone(p.ErrorCode, "topic", t.Topic, fmt.Sprintf("deleted the records of partition %d below offset %d", p.Partition, p.LowWatermark))
		}
	}
}

// isRepartitionTopic also knows the two through which Kafka Streams joins tables by a foreign key.
func isRepartitionTopic(name string) bool {
	return strings.HasSuffix(name, "-repartition") || foreignKeyTopic.MatchString(name)
}

var foreignKeyTopic = regexp.MustCompile(`-(subscription-(registration|response)|KTABLE-FK-JOIN-SUBSCRIPTION-(REGISTRATION|RESPONSE)-\d+)-topic$`)

// auditPartitions logs one line for each topic, since a request may name thousands of partitions.
func auditPartitions[P any](a auditor, topic, what string, partitions []P, outcome func(P) (index int32, code int16)) {
	var done []int32
	for _, p := range partitions {
		if index, code := outcome(p); code == 0 {
			done = append(done, index)
		}
	}
	if len(done) > 0 {
		a.log("topic", topic, fmt.Sprint(what, " of the partitions ", done))
	}
}

func auditReassignments(a auditor, _ *kmsg.AlterPartitionAssignmentsRequest, resp *kmsg.AlterPartitionAssignmentsResponse) {
	for _, t := range resp.Topics {
		auditPartitions(a, t.Topic, "changed the replicas", t.Partitions,
			func(p kmsg.AlterPartitionAssignmentsResponseTopicPartition) (int32, int16) {
				return p.Partition, p.ErrorCode
			})
	}
}

func auditElections(a auditor, req *kmsg.ElectLeadersRequest, resp *kmsg.ElectLeadersResponse) {
	what := "elected the preferred leaders"
	if req.ElectionType != 0 {
		what = "elected, uncleanly, the leaders"
	}
	for _, t := range resp.Topics {
		auditPartitions(a, t.Topic, what, t.Partitions, func(p kmsg.ElectLeadersResponseTopicPartition) (int32, int16) { return p.Partition, p.ErrorCode })
	}
}

func auditLogDirs(a auditor, _ *kmsg.AlterReplicaLogDirsRequest, resp *kmsg.AlterReplicaLogDirsResponse) {
	for _, t := range resp.Topics {
		auditPartitions(a, t.Topic, "changed the log directory", t.Partitions,
			func(p kmsg.AlterReplicaLogDirsResponseTopicPartition) (int32, int16) { return p.Partition, p.ErrorCode })
	}
}

func (a auditor) logAlteration(altered alteration) {
	var changes []string
	for _, change := range altered.changes {
		value := "=" + textOf(change.Value)
		if change.Op == kmsg.IncrementalAlterConfigOpDelete {
			value = ""
		} else if settings.IsSecret(change.Key) {
			value = "=[hidden]"
		}
		changes = append(changes, strings.ToLower(change.Op.String())+" "+change.Key+value)
	}
	if altered.replace {
		changes = append(changes, "delete all other settings")
	}
	if len(changes) > 0 {
		a.log(strings.TrimSuffix(strings.ToLower(altered.kind.String()), "_config"), altered.name, strings.Join(changes, ", "))
	}
}

func auditCreatedACLs(a auditor, req *kmsg.CreateACLsRequest, resp *kmsg.CreateACLsResponse) {
	for i, result := range resp.Results {
		c := req.Creations[i]
		a.logIfDone(result.ErrorCode, "acl", c.Principal,
			fmt.Sprintf("created %v %v from %s on %v %v %s", c.PermissionType, c.Operation, c.Host, c.ResourcePatternType, c.ResourceType, c.ResourceName))
	}
}

func auditDeletedACLs(a auditor, _ *kmsg.DeleteACLsRequest, resp *kmsg.DeleteACLsResponse) {
	for _, result := range resp.Results {
		for _, m := range result.MatchingACLs {
			a.logIfDone(m.ErrorCode, "acl", m.Principal,
				fmt.Sprintf("deleted %v %v from %s on %v %v %s", m.PermissionType, m.Operation, m.Host, m.ResourcePatternType, m.ResourceType, m.ResourceName))
		}
	}
}

func auditQuotas(a auditor, req *kmsg.AlterClientQuotasRequest, resp *kmsg.AlterClientQuotasResponse) {
	for i, result := range resp.Entries {
		var entity, changes []string
		for _, part := range result.Entity {
			entity = append(entity, part.Type+"="+nameOrDefault(part.Name))
		}
		for _, op := range req.Entries[i].Ops {
			if op.Remove {
				changes = append(changes, "delete "+op.Key)
			} else {
				changes = append(changes, fmt.Sprint("set ", op.Key, "=", op.Value))
			}
		}
		if !req.ValidateOnly {
			a.logIfDone(result.ErrorCode, "quota", strings.Join(entity, ","), strings.Join(changes, ", "))
		}
	}
}

func nameOrDefault(name *string) string {
	if name == nil {
		return "<default>"
	}
	return *name
}

func auditUsers(a auditor, req *kmsg.AlterUserSCRAMCredentialsRequest, resp *kmsg.AlterUserSCRAMCredentialsResponse) {
	changes := map[string]string{}
	for _, deletion := range req.Deletions {
		changes[deletion.Name] = "deleted a password"
	}
	for _, upsertion := range req.Upsertions {
		changes[upsertion.Name] = "set a password"
	}
	for _, result := range resp.Results {
		a.logIfDone(result.ErrorCode, "user", result.User, changes[result.User])
	}
}

func auditDeletedGroups(a auditor, _ *kmsg.DeleteGroupsRequest, resp *kmsg.DeleteGroupsResponse) {
	for _, g := range resp.Groups {
		a.logIfDone(g.ErrorCode, "group", g.Group, "deleted")
	}
}

func auditDeletedOffsets(a auditor, req *kmsg.OffsetDeleteRequest, resp *kmsg.OffsetDeleteResponse) {
	for _, t := range resp.Topics {
		auditPartitions(a, t.Topic, "deleted group "+req.Group+"'s offsets", t.Partitions,
			func(p kmsg.OffsetDeleteResponseTopicPartition) (int32, int16) { return p.Partition, p.ErrorCode })
	}
}

func auditUnregistered(a auditor, req *kmsg.UnregisterBrokerRequest, resp *kmsg.UnregisterBrokerResponse) {
	a.logIfDone(resp.ErrorCode, "broker", strconv.Itoa(int(req.BrokerID)), "unregistered")
}

func auditAddedVoter(a auditor, req *kmsg.AddRaftVoterRequest, resp *kmsg.AddRaftVoterResponse) {
	a.logIfDone(resp.ErrorCode, "voter", strconv.Itoa(int(req.VoterID)), "added")
}

func auditRemovedVoter(a auditor, req *kmsg.RemoveRaftVoterRequest, resp *kmsg.RemoveRaftVoterResponse) {
	a.logIfDone(resp.ErrorCode, "voter", strconv.Itoa(int(req.VoterID)), "removed")
}

func textOf(nullable *string) string {
	if nullable == nil {
		return ""
	}
	return *nullable
}
