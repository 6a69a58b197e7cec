package adopt

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sazava/adopt/internal/kraft"
	"sazava/controller/backup"
	"sazava/controller/keys"
	"sazava/internal/metadata"
	"sazava/internal/security/quota"
)

// storeID is the same on every node of a cluster, though none has spoken to another yet.
func storeID(clusterID string) string {
	sum := sha256.Sum256([]byte("kafka " + clusterID))
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// makeSeed turns Kafka's metadata into a backup, and refuses what has no place in one. The voter with the highest
// epoch and then the longest log founds the cluster, as Raft would have it. Producer ids start above 1,000 times the
// restored revision, which is at least the time in milliseconds, and so far above Kafka's.
func (s *survey) makeSeed() {
	c, id := s.cluster, s.report.ClusterID
	s.seed = &backup.Backup{
		Level: metadata.Level2, ClusterID: id, StoreID: storeID(id), Epoch: max(int64(c.Epoch), 1), Revision: c.EndOffset, TakenAt: s.now.UTC(),
	}
	for id, topic := range c.Topics {
		s.seedTopic(id, topic)
	}
	for _, id := range s.holders() {
		known := &metadata.Broker{Level: metadata.Level2}
		if b := c.Brokers[id]; b != nil {
			known.Rack, known.Endpoints = b.Rack, b.Endpoints
		}
		s.put(keys.KnownKey(id), keys.Known(known, metadata.AdoptedEpoch))
	}
	for resource, configs := range c.Configs {
		s.seedConfigs(resource, configs)
	}
	s.seedSecurity()
	slices.SortFunc(s.seed.Keys, func(a, b backup.Key) int { return strings.Compare(a.Name, b.Name) })
	s.seed.Keys = slices.Compact(s.seed.Keys) // Kafka may hold an ACL twice.
	if _, err := s.seed.Image(); err != nil {
		s.refuse("Kafka's metadata makes no sense: %v", err)
	}
}

func (s *survey) put(key, value string) {
	if len(value) > keys.MaxValueBytes {
		s.refuse("%.300q would take %d bytes of metadata, and the limit is %d", key, len(value), keys.MaxValueBytes)
	}
	s.seed.Keys = append(s.seed.Keys, backup.Key{Name: key, Value: value})
}

// electable returns the replicas that Kafka knew to have every committed record, or to have had it before a crash.
func electable(p *kraft.Partition) []int32 {
	return slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool {
		return !slices.Contains(p.ISR, id) && !slices.Contains(p.ELR, id) && !slices.Contains(p.LastKnownELR, id)
	})
}

func (s *survey) seedTopic(id metadata.TopicID, from *kraft.Topic) {
	configs := s.cluster.TopicConfigs(from.Name)
	if strings.EqualFold(strings.TrimSpace(configs["remote.storage.enable"]), "true") {
		s.refuse("topic %q is tiered, and Sazava keeps objects in a layout of its own, so it cannot read those of Kafka's plug-in: "+
			"turn remote.storage.enable off, which drops the records that are only there, and on again under Sazava, %s", from.Name, mirrorAdvice)
	}
	topic := &metadata.Topic{ID: id, Adopted: true, Configs: s.carry(metadata.ConfigTopic, fmt.Sprintf("topic %q", from.Name), configs, true)}
	for index := range int32(len(from.Partitions)) {
		p := from.Partitions[index]
		if p == nil {
			s.refuse("Kafka's metadata lacks partition %d of topic %q", index, from.Name)
			return
		}
		topic.Assignment = append(topic.Assignment, p.Replicas)
		// Whether a replica has lost its tail is known only on its own node, so the best log among these wins.
		s.put(keys.StateKey(from.Name, index), keys.State(&metadata.Partition{
			Replicas: p.Replicas, Adding: p.Adding, Removing: p.Removing, LastKnown: electable(p), Election: metadata.KafkasElection,
			Leader: metadata.NoLeader, LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch,
		}))
	}
	s.put(keys.TopicKey(from.Name), keys.Topic(topic))
}

func (s *survey) seedConfigs(from kraft.Resource, configs map[string]string) {
	var name string
	resource, judged := metadata.ConfigResource{Name: from.Name}, s.Settings.IsBroker
	switch {
	case from.Kind == kraft.TopicResource:
		return
	case from.Kind == kraft.GroupResource:
		resource.Kind, name = metadata.ConfigGroup, fmt.Sprintf("group %.200q", from.Name)
	case from.Kind == kraft.BrokerResource && from.Name == "":
		resource.Kind, name = metadata.ConfigCluster, "the default for brokers"
	case from.Kind == kraft.BrokerResource:
		resource.Kind, name, judged = metadata.ConfigBroker, "broker "+from.Name, from.Name == strconv.Itoa(int(s.Settings.NodeID))
	default:
		s.note("the client metrics subscription %.200q is left out: Sazava collects none", from.Name)
		return
	}
	if kept := s.carry(resource.Kind, name, configs, judged); len(kept) > 0 {
		s.put(keys.ConfigKey(resource), keys.Configs(kept))
	}
}

// carry returns the settings that can be stored. Only a node that would miss the others judges them.
func (s *survey) carry(kind metadata.ConfigKind, name string, configs map[string]string, judged bool) map[string]string {
	carried := s.Settings.Carry(kind, configs)
	if judged {
		for _, err := range carried.Refused {
			s.refuse("%s: %v (kafka-configs.sh changes it)", name, err)
		}
		if len(carried.Dropped) > 0 {
			s.note("%s loses settings that Sazava does not use: %.500q", name, strings.Join(carried.Dropped, ", "))
		}
	}
	return carried.Kept
}

func (s *survey) seedSecurity() {
	c := s.cluster
	s.report.ACLs, s.report.Users, s.report.Quotas = len(c.ACLs), len(c.Credentials), len(c.Quotas)
	for _, binding := range c.ACLs {
		if err := binding.Validate(); err != nil {
			s.refuse("an ACL of %.200q on %.200q: %v: remove it with kafka-acls.sh", binding.Principal, binding.Name, err)
		}
		s.put(keys.EntryKey(metadata.ACLEntries, binding.Key()), keys.Configs(binding.Values()))
	}
	for user, credentials := range c.Credentials {
		values := map[string]string{}
		for hash, credential := range credentials {
			values[string(hash)] = credential.Encode()
		}
		s.put(keys.EntryKey(metadata.CredentialEntries, user), keys.Configs(values))
	}
	for entity, quotas := range c.Quotas {
		s.seedQuotas(entity, quotas)
	}
}

func (s *survey) seedQuotas(from kraft.QuotaEntity, quotas map[string]float64) {
	const advice = "delete it with kafka-configs.sh"
	part := func(name kraft.QuotaName) quota.Part { return quota.Part{Present: name.Present, Name: name.Name} }
	entity, values := quota.Entity{User: part(from.User), Client: part(from.Client)}, map[string]string{}
	switch unnamed := (kraft.QuotaName{Present: true}); {
	case from.Other != "":
		s.refuse("a quota is set on the %.200s %.200q, and Sazava has quotas for users and client ids only: %s", from.Other, cmp.Or(from.OtherName.Name, "<default>"), advice)
		return
	case from.User == unnamed || from.Client == unnamed:
		s.refuse("a quota is set on an empty name, which Sazava cannot tell from the default: %s", advice)
		return
	}
	for key, value := range quotas {
		text, err := quota.FormatValue(key, value)
		if err != nil {
			s.refuse("a quota of %.200q: %v: %s", entity.Key(), err, advice)
		}
		values[key] = text
	}
	s.put(keys.EntryKey(metadata.QuotaEntries, entity.Key()), keys.Configs(values))
}
