package coordinator

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/group/assignor"
	"sazava/coordinator/share/delivery"
	"sazava/coordinator/share/members"
	"sazava/coordinator/share/store"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// shareLagTimeout bounds the wait for the partitions' leaders. A lag that is not known by then is -1.
const shareLagTimeout = 2 * time.Second

// A ShareOffset is where a share group stands in one partition.
type ShareOffset struct {
	metadata.TopicPartition
	TopicID metadata.TopicID
	// Start and Lag are -1 where they are not known.
	Start, Lag int64
	// Err is the partition's outcome. The coordinator passes over a ShareOffset that comes with one.
	Err error
	// finished counts the offsets from Start on that are not part of the lag.
	finished int64
}

func (o *ShareOffset) partition() assignor.Partition {
	return assignor.Partition{Topic: o.TopicID, Index: o.Partition}
}

// ShareOffsets returns a group's offsets in the given partitions, or with all set in those that it has.
func (c *Coordinator) ShareOffsets(ctx context.Context, id string, all bool, offsets []ShareOffset) ([]ShareOffset, error) {
	var initialized assignor.Set
	err := c.decideGroup(ctx, id, func(m *group.Machine) error {
		initialized = members.Initialized(m, id)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if all {
		offsets = c.shareOffsetsIn(initialized)
	}
	ctx, cancel := context.WithTimeout(ctx, shareJobTimeout)
	defer cancel()
	var calls []store.Call
	var asked []*ShareOffset
	for i := range offsets {
		o := &offsets[i]
		o.Start, o.Lag = delivery.NoStart, -1
		if o.Err == nil && initialized.Has(o.partition()) {
			calls, asked = append(calls, stateCall(kmsg.ReadShareGroupStateSummary, id, o.partition())), append(asked, o)
		}
	}
	for i, answer := range c.insistOnStates(ctx, calls) {
		if asked[i].Err = answer.Err; answer.Err == nil {
			asked[i].Start, asked[i].finished = answer.State.Start, answer.Finished
		}
	}
	c.fillLags(ctx, slices.DeleteFunc(asked, func(o *ShareOffset) bool { return o.Start < 0 }))
	return offsets, nil
}

func (c *Coordinator) shareOffsetsIn(partitions assignor.Set) (offsets []ShareOffset) {
	image := c.image()
	for _, p := range partitions {
		if topic := image.TopicByID(p.Topic); topic != nil {
			offsets = append(offsets, ShareOffset{TopicPartition: metadata.TopicPartition{Topic: topic.Name, Partition: p.Index}, TopicID: p.Topic})
		}
	}
	return offsets
}

func (c *Coordinator) fillLags(ctx context.Context, offsets []*ShareOffset) {
	ctx, cancel := context.WithTimeout(ctx, shareLagTimeout)
	defer cancel()
	image, byLeader := c.image(), map[int32][]*ShareOffset{}
	for _, o := range offsets {
		if p := image.Partition(o.Topic, o.Partition); p != nil && p.Leader != metadata.NoLeader {
			byLeader[p.Leader] = append(byLeader[p.Leader], o)
		}
	}
	var asking sync.WaitGroup
	for leader, led := range byLeader {
		asking.Go(func() {
			partitions := make([]metadata.TopicPartition, len(led))
			for i, o := range led {
				partitions[i] = o.TopicPartition
			}
			ends := c.options.Watermarks(ctx, leader, partitions)
			for _, o := range led {
				if end, known := ends[o.TopicPartition]; known {
					o.Lag = max(end-o.Start-o.finished, 0)
				}
			}
		})
	}
	asking.Wait()
}

// AlterShareOffsets gives an empty group new starts, and forgets its deliveries in those partitions. It creates the group if need be.
// The error is that of the whole request.
func (c *Coordinator) AlterShareOffsets(ctx context.Context, id string, offsets []ShareOffset) error {
	var topics []string
	var calls []store.Call
	var asked []*ShareOffset
	for i := range offsets {
		if o := &offsets[i]; o.Err == nil {
			topics, calls, asked = append(topics, o.Topic), append(calls, stateCall(kmsg.ReadShareGroupStateSummary, id, o.partition())), append(asked, o)
		}
	}
	return c.administerShareGroup(ctx, id, func(ctx context.Context) error {
		_, err := c.runShareJob(ctx, id, func(m *group.Machine) (members.Job, error) {
			if err := members.CheckResettable(m, id); err != nil || len(topics) == 0 {
				return members.Job{}, err
			}
			return members.Begin(m, id, topics)
		})
		if err != nil {
			return err
		}
		for i, answer := range c.insistOnStates(ctx, calls) {
			if answer.Err != nil {
				return answer.Err
			}
			calls[i].API, calls[i].State.StateEpoch, calls[i].State.Start = kmsg.InitializeShareGroupState, answer.State.StateEpoch+1, asked[i].Start
		}
		for i, answer := range c.insistOnStates(ctx, calls) {
			asked[i].Err = answer.Err
		}
		return nil
	})
}

// DeleteShareOffsets removes an empty group's states in topics, and returns an error for each that had none.
func (c *Coordinator) DeleteShareOffsets(ctx context.Context, id string, topics []metadata.TopicID) (map[metadata.TopicID]error, error) {
	errs := map[metadata.TopicID]error{}
	for _, topic := range topics {
		errs[topic] = kafkaerr.New(kerr.UnknownTopicOrPartition, "the group has no offsets in this topic")
	}
	err := c.administerShareGroup(ctx, id, func(ctx context.Context) error {
		job, err := c.runShareJob(ctx, id, func(m *group.Machine) (members.Job, error) {
			return members.BeginDeletion(m, id, func(topic metadata.TopicID) bool { return errs[topic] != nil })
		})
		for _, topic := range job.Delete {
			delete(errs, topic.ID)
		}
		return err
	})
	return errs, err
}

// addSharePositions gives each share group the positions from which a monitor's sum comes to its lag.
func (c *Coordinator) addSharePositions(ctx context.Context, summaries []group.Summary, partitions map[int]assignor.Set) (err error) {
	var calls []store.Call
	var offsets []ShareOffset
	var owners []int
	for i, set := range partitions {
		for _, o := range c.shareOffsetsIn(set) {
			calls, offsets, owners = append(calls, stateCall(kmsg.ReadShareGroupStateSummary, summaries[i].ID, o.partition())), append(offsets, o), append(owners, i)
		}
	}
	var answers []store.Answer
	for chunk := range slices.Chunk(calls, stateCallsMax) {
		answers = append(answers, c.ShareStates.Do(ctx, chunk...)...)
	}
	for i, answer := range answers {
		if summary := &summaries[owners[i]]; answer.Err != nil {
			err = answer.Err
		} else if answer.State.Start >= 0 {
			summary.Offsets = append(summary.Offsets, group.Position{TopicPartition: offsets[i].TopicPartition, Offset: answer.State.Start + answer.Finished})
		}
	}
	return err
}
