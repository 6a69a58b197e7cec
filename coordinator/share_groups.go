package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/group/assignor"
	"sazava/coordinator/share/members"
	"sazava/coordinator/share/state"
	"sazava/coordinator/share/store"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

const (
	// shareJobTimeout bounds an operator's wait for the share coordinators. It is below clients' 30 s.
	shareJobTimeout = 15 * time.Second
	// stateCallsMax bounds the calls that one request has under way.
	stateCallsMax = 4096
)

// ShareGroupHeartbeat serves a member of a share group. The states that its topics lack
// are made within the heartbeat, so that the first reply already has an assignment.
func (c *Coordinator) ShareGroupHeartbeat(ctx context.Context, client group.Client, req *kmsg.ShareGroupHeartbeatRequest) (resp *kmsg.ShareGroupHeartbeatResponse, err error) {
	heartbeat := members.Heartbeat{ShareGroupHeartbeatRequest: req, Client: client}
	serve := func(m *group.Machine) (err error) {
		resp, err = heartbeat.Serve(m)
		return err
	}
	if req.MemberEpoch == 0 {
		c.learnOf(ctx, req.SubscribedTopicNames)
	}
	err = c.decideGroup(ctx, req.GroupID, serve)
	if errors.Is(err, members.ErrUnprepared) {
		failure := c.prepareShareGroup(ctx, req)
		heartbeat.Prepared = true
		if err = c.decideGroup(ctx, req.GroupID, serve); err == nil && failure != nil {
			c.Shares.Unstored.Note(time.Now(), fmt.Sprintf("group %.200s: %.300s", req.GroupID, failure))
		}
	}
	if err != nil {
		return nil, group.MembershipError(err)
	}
	return resp, nil
}

// learnOf brings the image up to date if it lacks a topic, which another broker may just have created.
func (c *Coordinator) learnOf(ctx context.Context, topics []string) {
	if image := c.image(); slices.ContainsFunc(topics, func(name string) bool { return image.Topic(name) == nil }) {
		ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
		defer cancel()
		_, _ = c.options.CurrentImage(ctx) // otherwise the next heartbeat finds it
	}
}

func (c *Coordinator) prepareShareGroup(ctx context.Context, req *kmsg.ShareGroupHeartbeatRequest) error {
	ctx, cancel := context.WithTimeout(ctx, c.options.Settings().ShareCoordinatorWriteTimeout)
	defer cancel()
	unlock, err := c.lockShareGroup(ctx, req.GroupID)
	if err != nil {
		return err
	}
	defer unlock()
	_, err = c.runShareJob(ctx, req.GroupID, func(m *group.Machine) (members.Job, error) {
		return members.Begin(m, req.GroupID, req.SubscribedTopicNames)
	})
	return err
}

// runShareJob has a job recorded, does what it can of it, and records that. The caller has locked the group.
// A topic counts as done only as a whole, and the first failure is returned.
func (c *Coordinator) runShareJob(ctx context.Context, id string, begin func(*group.Machine) (members.Job, error)) (job members.Job, err error) {
	err = c.decideGroup(ctx, id, func(m *group.Machine) (err error) {
		job, err = begin(m)
		return err
	})
	if err != nil || job.IsEmpty() {
		return job, err
	}
	if _, err := c.Directory(ctx, shareKey); err != nil {
		return job, err
	}
	var calls []store.Call
	for _, topic := range job.Delete {
		for index := range int32(len(topic.Partitions)) {
			calls = append(calls, stateCall(kmsg.DeleteShareGroupState, id, assignor.Partition{Topic: topic.ID, Index: index}))
		}
	}
	failed := map[metadata.TopicID]bool{}
	failure := c.callStates(ctx, calls, failed)
	done := members.Job{Delete: slices.DeleteFunc(slices.Clone(job.Delete), func(topic *metadata.Topic) bool { return failed[topic.ID] })}
	calls = nil
	for _, start := range job.Initialize {
		if !failed[start.Topic] {
			// In epoch 0 the call leaves alone a state that exists.
			call := stateCall(kmsg.InitializeShareGroupState, id, start.Partition)
			call.State.Start = start.Offset
			calls = append(calls, call)
		}
	}
	failure = cmp.Or(failure, c.callStates(ctx, calls, failed))
	done.Initialize = slices.DeleteFunc(slices.Clone(job.Initialize), func(start members.Start) bool { return failed[start.Topic] })
	// What has been done is recorded even if the rest has used up the time. The shard bounds this wait.
	return job, cmp.Or(c.decideGroup(context.WithoutCancel(ctx), id, func(m *group.Machine) error { return members.Finish(m, id, done) }), failure)
}

// callStates marks the topics in which a call fails, and returns the first failure.
func (c *Coordinator) callStates(ctx context.Context, calls []store.Call, failed map[metadata.TopicID]bool) (first error) {
	for i, answer := range c.insistOnStates(ctx, calls) {
		if answer.Err != nil && !errors.Is(answer.Err, kerr.FencedStateEpoch) {
			failed[calls[i].Topic], first = true, cmp.Or(first, answer.Err)
		}
	}
	return first
}

// insistOnStates gives a share coordinator's absence the code on which clients retry.
func (c *Coordinator) insistOnStates(ctx context.Context, calls []store.Call) (answers []store.Answer) {
	for chunk := range slices.Chunk(calls, stateCallsMax) {
		answers = append(answers, c.ShareStates.Insist(ctx, chunk...)...)
	}
	for i := range answers {
		if store.IsTransient(answers[i].Err) {
			answers[i].Err = kafkaerr.Wrap(kerr.CoordinatorNotAvailable, answers[i].Err)
		}
	}
	return answers
}

func stateCall(api kmsg.Key, id string, p assignor.Partition) store.Call {
	return store.Call{API: api, Key: state.Key{Group: id, Topic: p.Topic, Partition: p.Index}}
}

// DescribeShareGroup returns GROUP_ID_NOT_FOUND for a group of another kind.
func (c *Coordinator) DescribeShareGroup(ctx context.Context, id string) (kmsg.ShareGroupDescribeResponseGroup, error) {
	return describeGroup(ctx, c, id, members.Describe)
}

// errShareGroup turns a deletion over to deleteShareGroup.
var errShareGroup = errors.New("the group's delivery states must be deleted first")

func (c *Coordinator) deleteShareGroup(ctx context.Context, id string) error {
	return c.administerShareGroup(ctx, id, func(ctx context.Context) error {
		_, err := c.runShareJob(ctx, id, func(m *group.Machine) (members.Job, error) {
			return members.BeginDeletion(m, id, func(metadata.TopicID) bool { return true })
		})
		if err != nil {
			return err
		}
		return c.decideGroup(ctx, id, func(m *group.Machine) error { return m.Delete(id) })
	})
}

func (c *Coordinator) administerShareGroup(ctx context.Context, id string, operation func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, shareJobTimeout)
	defer cancel()
	unlock, err := c.lockShareGroup(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	return operation(ctx)
}
