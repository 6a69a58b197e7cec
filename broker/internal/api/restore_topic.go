package api

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/extension"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

// restoreTopic creates a topic whose leaders take their first records from another's objects.
// The bucket may hold any topic of any cluster, so that takes the right to alter this one.
func (s *Server) restoreTopic(ctx context.Context, call *protocol.Call, q extension.Restore) (*extension.Restored, error) {
	ctx, cancel := context.WithTimeout(ctx, extension.RestoreTimeout)
	defer cancel()
	name := q.Name()
	if err := cmp.Or(s.access(call).checkCluster(acl.ClusterAlter), metadata.ValidateTopicName(q.Topic), metadata.ValidateTopicName(name)); err != nil {
		return nil, err
	}
	switch {
	case s.Tier == nil:
		return nil, kafkaerr.New(kerr.InvalidConfig, "broker %d has no object store: set remote.log.storage.system.enable and the bucket", s.Static.NodeID)
	case s.image().Level() < metadata.Level2:
		return nil, kafkaerr.New(kerr.UnsupportedVersion, "a restore must wait until every node runs this release")
	case metadata.IsInternal(name):
		return nil, kafkaerr.New(kerr.InvalidTopicException, "%q is an internal topic", name)
	}
	folder, err := s.findSource(ctx, q)
	if err != nil {
		return nil, err
	}
	source, err := s.Tier.ReadSource(ctx, folder, q.SkipMissing)
	if err != nil {
		return nil, kafkaerr.Wrap(kerr.KafkaStorageError, err)
	}
	spec := metadata.NewTopic{
		Name: name, Partitions: source.Partitions, ReplicationFactor: cmp.Or(q.Replicas, metadata.Default),
		Configs: map[string]string{}, Tier: map[string]string{metadata.TierName: name, metadata.TierSource: folder},
	}
	maps.Copy(spec.Configs, source.Configs)
	// These name the old cluster's brokers.
	maps.DeleteFunc(spec.Configs, func(key, _ string) bool { return strings.HasSuffix(key, ".throttled.replicas") })
	maps.Copy(spec.Configs, q.Configs)
	spec.Configs["remote.storage.enable"] = "true"
	restored := &extension.Restored{Source: strings.TrimSuffix(folder, "/")}
	for i, part := range source.Parts {
		if restored.Partitions = append(restored.Partitions, extension.Span{Partition: int32(i), Start: part.Start, End: part.End}); part.End > 0 {
			part.AddTo(spec.Tier, int32(i))
		}
	}
	if err := s.Controller.CreateTopics(ctx, []metadata.NewTopic{spec}, q.DryRun)[0].Err; err != nil || q.DryRun {
		return restored, err
	}
	s.auditor(call).log("topic", name, "restored from "+restored.Source)
	return restored, nil
}

func (s *Server) findSource(ctx context.Context, q extension.Restore) (string, error) {
	folders, err := s.Tier.FindSources(ctx, q.Topic)
	if err != nil {
		return "", kafkaerr.Wrap(kerr.KafkaStorageError, err)
	}
	choices := strings.ReplaceAll(strings.Join(folders, ", ")+",", "/,", ",")
	switch chosen := strings.TrimSuffix(q.From, "/") + "/"; {
	case len(folders) == 0:
		return "", kafkaerr.New(kerr.UnknownTopicOrPartition, "bucket %q has no topic %q under the prefix %q", s.Static.Tier.S3.Bucket, q.Topic, s.Static.Tier.KeyPrefix)
	case slices.Contains(folders, chosen):
		return chosen, nil
	case q.From != "" || len(folders) > 1:
		return "", kafkaerr.New(kerr.InvalidRequest, "the bucket has topic %q in %s so choose with --from", q.Topic, choices)
	}
	return folders[0], nil
}
