package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) metadata(ctx context.Context, call *protocol.Call, req *kmsg.MetadataRequest) *kmsg.MetadataResponse {
	resp := kmsg.NewPtrMetadataResponse()
	wanted, access := wantedTopics(req), s.access(call)
	absent := s.fetchMissingTopics(ctx, s.auditor(call), access, req, wanted)
	view := metadataView{access: access, withOperations: req.IncludeTopicAuthorizedOperations, image: s.image(), listener: call.Listener, version: req.Version}

	if req.Topics == nil || req.Version == 0 && len(req.Topics) == 0 {
		for topic := range view.image.Topics() {
			if access.has(acl.TopicDescribe, topic.Name) {
				resp.Topics = append(resp.Topics, view.topic(topic))
			}
		}
	}
	for _, key := range wanted {
		resp.Topics = append(resp.Topics, view.wantedTopic(key, absent[key]))
	}
	resp.AuthorizedOperations = access.clusterOperations(req.IncludeClusterAuthorizedOperations)
	for _, broker := range view.image.Brokers() {
		if rack, endpoint, ok := locate(view.image, broker.ID, call.Listener); ok && broker.State != metadata.Joining {
			resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: broker.ID, Host: endpoint.Host, Port: endpoint.Port, Rack: rack})
		}
	}
	resp.ClusterID, resp.ControllerID = &view.image.ClusterID, s.adminBroker(view.image, call.Listener)
	return resp
}

// adminBroker returns the broker that clients are told is the controller. Any
// broker serves admin requests, but clients stall on one that is not listed.
func (s *Server) adminBroker(image *metadata.Image, listener string) int32 {
	if id := image.ControllerID(); listed(image, id, listener) {
		return id
	}
	return s.Static.NodeID
}

func listed(image *metadata.Image, id int32, listener string) bool {
	_, _, ok := locate(image, id, listener)
	return ok && image.Broker(id).State != metadata.Joining
}

// A topicKey is a topic as a request names it: by id, or else by name.
type topicKey struct {
	name string
	id   metadata.TopicID
}

func (k topicKey) byID() bool { return k.id != metadata.TopicID{} }

func (k topicKey) find(image *metadata.Image) *metadata.Topic {
	if k.byID() {
		return image.TopicByID(k.id)
	}
	return image.Topic(k.name)
}

// wantedTopics returns each topic once, so that a small request cannot ask for a huge reply.
func wantedTopics(req *kmsg.MetadataRequest) []topicKey {
	var keys []topicKey
	seen := make(map[topicKey]bool)
	for _, topic := range req.Topics {
		key := topicKey{id: topic.TopicID}
		if !key.byID() && topic.Topic != nil {
			key.name = *topic.Topic
		}
		if !seen[key] {
			seen[key] = true
			keys = append(keys, key)
		}
	}
	return keys
}

// fetchMissingTopics brings the image up to date on the topics that it lacks,
// creating them if asked to. It returns why, where that was not plain absence.
func (s *Server) fetchMissingTopics(ctx context.Context, audit auditor, access access, req *kmsg.MetadataRequest, wanted []topicKey) map[topicKey]error {
	absent := make(map[topicKey]error)
	var names []string
	var ids []metadata.TopicID
	for _, key := range wanted {
		switch {
		case key.find(s.image()) != nil:
		case key.byID():
			ids = append(ids, key.id)
		case !access.has(acl.TopicDescribe, key.name):
		case metadata.ValidateTopicName(key.name) != nil:
			absent[key] = kerr.InvalidTopicException
		default:
			names = append(names, key.name)
		}
	}
	if len(ids) > 0 {
		_, _ = s.Controller.LookupIDs(ctx, ids) // UNKNOWN_TOPIC_ID is retriable as it is
	}
	if len(names) == 0 {
		return absent
	}
	if _, err := s.Controller.Lookup(ctx, names); err != nil {
		for _, name := range names {
			absent[topicKey{name: name}] = kerr.LeaderNotAvailable
		}
		return absent
	}
	// Versions before 4 have no flag, and always ask for creation.
	if s.Settings().AutoCreateTopicsEnable && (req.Version < 4 || req.AllowAutoTopicCreation) {
		names = slices.DeleteFunc(names, func(name string) bool {
			if s.image().Topic(name) != nil {
				return true
			}
			absent[topicKey{name: name}] = access.checkCreation(name)
			return absent[topicKey{name: name}] != nil
		})
		for i, err := range s.Controller.EnsureTopics(ctx, names) {
			absent[topicKey{name: names[i]}] = autoCreationError(err)
			audit.logIfDone(kafkaerr.Code(err), "topic", names[i], "created on first use")
			s.Replicas.AwaitLogsWhileMoving(ctx, names[i])
		}
	}
	return absent
}

// autoCreationError keeps passing trouble to the one code that every client retries in Metadata.
func autoCreationError(err error) error {
	if kerr.IsRetriable(err) {
		return kerr.LeaderNotAvailable
	}
	return err
}

// A metadataView is the cluster as one client of one listener sees it.
type metadataView struct {
	image          *metadata.Image
	listener       string
	version        int16
	access         access
	withOperations bool
}

// wantedTopic answers alike for a name that the client may not see, whether or not the topic exists.
func (v metadataView) wantedTopic(key topicKey, whyAbsent error) kmsg.MetadataResponseTopic {
	topic, name := key.find(v.image), key.name
	if topic != nil {
		name = topic.Name
	} else if key.byID() {
		return v.absentTopic(key, whyAbsent)
	}
	if err := v.access.check(acl.TopicDescribe, name); err != nil {
		out := v.absentTopic(key, err)
		out.IsInternal = false
		return out
	}
	if topic != nil {
		return v.topic(topic)
	}
	out := v.absentTopic(key, whyAbsent)
	asked := v.withOperations && out.ErrorCode != kerr.TopicAuthorizationFailed.Code
	out.AuthorizedOperations = v.access.operations(asked, kmsg.ACLResourceTypeTopic, name)
	return out
}

func (v metadataView) absentTopic(key topicKey, why error) kmsg.MetadataResponseTopic {
	out := kmsg.NewMetadataResponseTopic()
	if !key.byID() || v.version < 12 { // only then may the name be null
		out.Topic = &key.name
	}
	if why == nil {
		why = kerr.UnknownTopicOrPartition
		if key.byID() {
			why = kerr.UnknownTopicID
		}
	}
	out.TopicID, out.IsInternal, out.ErrorCode = key.id, metadata.IsInternal(key.name), kafkaerr.Code(why)
	return out
}

func (v metadataView) topic(topic *metadata.Topic) kmsg.MetadataResponseTopic {
	out := kmsg.NewMetadataResponseTopic()
	out.Topic, out.TopicID, out.IsInternal = &topic.Name, topic.ID, metadata.IsInternal(topic.Name)
	out.AuthorizedOperations = v.access.operations(v.withOperations, kmsg.ACLResourceTypeTopic, topic.Name)
	out.Partitions = make([]kmsg.MetadataResponseTopicPartition, len(topic.Partitions))
	for i, p := range topic.Partitions {
		out.Partitions[i] = v.partition(int32(i), p)
	}
	return out
}

func (v metadataView) partition(index int32, p *metadata.Partition) kmsg.MetadataResponseTopicPartition {
	out := kmsg.MetadataResponseTopicPartition{
		Partition: index, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, Replicas: p.Replicas, ISR: p.ISR,
	}
	unlisted := func(id int32) bool { return !listed(v.image, id, v.listener) }
	for _, id := range p.Replicas {
		if unlisted(id) || slices.Contains(p.Offline, id) {
			out.OfflineReplicas = append(out.OfflineReplicas, id)
		}
	}
	// Version 0 cannot name a broker that it does not list.
	if v.version == 0 && slices.ContainsFunc(p.Replicas, unlisted) {
		out.Replicas = slices.DeleteFunc(slices.Clone(p.Replicas), unlisted)
		out.ISR = slices.DeleteFunc(slices.Clone(p.ISR), unlisted)
		out.ErrorCode = kerr.ReplicaNotAvailable.Code
	}
	if unlisted(p.Leader) {
		out.Leader, out.ErrorCode = metadata.NoLeader, kerr.LeaderNotAvailable.Code
		if leader := v.image.Broker(p.Leader); leader != nil && leader.State != metadata.Joining && v.version >= 6 {
			out.ErrorCode = kerr.ListenerNotFound.Code
		}
	}
	return out
}
