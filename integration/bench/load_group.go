package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

const (
	groupMembers = 500
	// memberPause is far below the brokers' heartbeat interval, which would otherwise be all that is measured.
	memberPause = 250 * time.Millisecond
)

var errSettled = errors.New("the group has settled")

// settleGroup times a KIP-848 group from its first join until each member owns its even share.
func settleGroup(ctx context.Context, s *subject, t topic, group string) (time.Duration, error) {
	coordinator, err := s.findCoordinator(ctx, groupCoordinator, group)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	members, ctx := errgroup.WithContext(ctx)
	shares := shares{even: len(t.leaders) / groupMembers, held: make([][]int32, groupMembers)}
	start := time.Now()
	for i := range groupMembers {
		members.Go(func() error {
			req := &kmsg.ConsumerGroupHeartbeatRequest{
				Version: 1, Group: group, MemberID: fmt.Sprint("member-", i), RebalanceTimeoutMillis: 300_000,
				SubscribedTopicNames: []string{t.name}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
			}
			return runMember(ctx, coordinator, req, t, func(owned []int32) bool { return shares.hold(i, owned) })
		})
	}
	if err := members.Wait(); !errors.Is(err, errSettled) {
		return 0, err
	}
	return time.Since(start), nil
}

// runMember takes and gives up partitions the moment it is told to.
func runMember(ctx context.Context, coordinator string, req *kmsg.ConsumerGroupHeartbeatRequest, t topic, own func([]int32) (settled bool)) error {
	c, err := dial(ctx, coordinator)
	if err != nil {
		return err
	}
	defer c.close()
	for {
		resp, err := req.RequestWith(ctx, c)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(resp.ErrorCode); err != nil && !kerr.IsRetriable(err) {
			return err
		} else if err == nil {
			req.MemberEpoch, req.RebalanceTimeoutMillis, req.SubscribedTopicNames, req.Topics = resp.MemberEpoch, -1, nil, nil
		}
		if resp.Assignment == nil {
			time.Sleep(memberPause)
			continue
		}
		var owned []int32
		req.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
		for _, assigned := range resp.Assignment.Topics {
			owned = assigned.Partitions
			req.Topics = append(req.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: t.id, Partitions: owned})
		}
		if own(owned) {
			return errSettled
		}
	}
}

// shares is what each member owns.
type shares struct {
	even int
	mu   sync.Mutex
	held [][]int32
}

// hold notes a member's partitions, and reports whether all now have even shares that do not overlap.
func (s *shares) hold(member int, owned []int32) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held[member] = owned
	for _, share := range s.held {
		if len(share) != s.even {
			return false
		}
	}
	distinct := make(map[int32]bool)
	for _, share := range s.held {
		for _, p := range share {
			distinct[p] = true
		}
	}
	return len(distinct) == s.even*len(s.held)
}
