package api

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

// groupClient writes the host as Java prints an address, which is what tools expect.
func (s *Server) groupClient(call *protocol.Call) group.Client {
	client := group.Client{ID: call.ClientID, Host: "/" + call.RemoteAddr.Addr().Unmap().String()}
	if s.Static.Authorizer {
		client.Principal = call.Principal
	}
	return client
}

// An offsetTopics resolves the topics of one request about offsets.
type offsetTopics struct {
	server *Server
	access access
	// refusal, if any, holds for every topic.
	refusal error
	byID    bool
	// refreshed is set after the first miss, which brings the whole image up to date.
	refreshed bool
}

// find returns nil for an unknown topic, having made sure that it was not just made on another broker.
func (t *offsetTopics) find(ctx context.Context, name string, id metadata.TopicID) *metadata.Topic {
	image := t.server.image()
	topic := image.Topic(name)
	if t.byID {
		topic = image.TopicByID(id)
	}
	if topic != nil || t.refreshed {
		return topic
	}
	// Clients retry both codes for an unknown topic, so a look-up that fails needs no other.
	t.refreshed = true
	if t.byID {
		_, _ = t.server.Controller.LookupIDs(ctx, []metadata.TopicID{id})
	} else {
		_, _ = t.server.Controller.Lookup(ctx, []string{name})
	}
	return t.find(ctx, name, id)
}

// replacedTimeout bounds a request's wait for an image that this broker is still applying.
const replacedTimeout = time.Second

// awaitReplaced waits while the image shows a topic that this broker has heard
// is deleted. The client may mean its successor: a commit would be stored for
// the old topic and then dropped, and a fetch would get the old topic's offsets.
func (t *offsetTopics) awaitReplaced(ctx context.Context, name string) error {
	if !t.server.isReplaced(name) {
		return nil
	}
	if !t.refreshed {
		t.refreshed = true
		ctx, cancel := context.WithTimeout(ctx, replacedTimeout)
		defer cancel()
		_, _ = t.server.Controller.Current(ctx) // the check below tells whether it helped
	}
	if t.server.isReplaced(name) {
		return kerr.CoordinatorLoadInProgress
	}
	return nil
}

func (s *Server) isReplaced(name string) bool {
	topic := s.image().Topic(name)
	return topic != nil && s.Controller.Latest().TopicByID(topic.ID) == nil
}

// readable returns a topic whose offsets the caller may change, or else why not.
func (t *offsetTopics) readable(ctx context.Context, name string, id metadata.TopicID) (*metadata.Topic, error) {
	if t.refusal != nil {
		return nil, t.refusal
	}
	if err := t.awaitReplaced(ctx, name); err != nil {
		return nil, err
	}
	topic := t.find(ctx, name, id)
	if topic != nil {
		name = topic.Name
	} else if t.byID {
		return nil, kerr.UnknownTopicID
	}
	if err := t.access.check(acl.TopicRead, name); err != nil {
		return nil, err
	}
	if topic == nil {
		return nil, kerr.UnknownTopicOrPartition
	}
	return topic, nil
}

// offsetIn returns a blank offset in what readable returned, with an error if there is no such partition.
func offsetIn(topic *metadata.Topic, refusal error, partition int32) group.Offset {
	if refusal != nil {
		o := group.NoOffset(metadata.TopicPartition{Partition: partition}, metadata.TopicID{})
		o.Err = refusal
		return o
	}
	o := group.NoOffset(metadata.TopicPartition{Topic: topic.Name, Partition: partition}, topic.ID)
	if partition < 0 || int(partition) >= len(topic.Partitions) {
		o.Err = kerr.UnknownTopicOrPartition
	}
	return o
}

// withoutRepeats keeps a short request that names something large many times from making a huge reply.
func withoutRepeats[T any, K comparable](items []T, key func(T) K) []T {
	seen := make(map[K]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[key(item)]
		seen[key(item)] = true
		return repeated
	})
}

func distinctGroups(ids []string) []string {
	return withoutRepeats(ids, func(id string) string { return id })
}
