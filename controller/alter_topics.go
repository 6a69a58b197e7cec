package controller

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/internal/topics"
	"sazava/controller/keys"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// DeleteTopics returns a result for each of refs.
func (c *Controller) DeleteTopics(ctx context.Context, refs []metadata.TopicRef) []metadata.TopicResult {
	defer c.showResult(ctx)
	results := make([]metadata.TopicResult, len(refs))
	err := c.changeEtcd(ctx, func(ctx context.Context) error {
		image := c.Latest()
		for i, ref := range refs {
			results[i] = resolve(image, ref)
		}
		for txns := deletions(image, results); len(txns) > 0; txns = deletions(c.Latest(), results) {
			if _, err := c.store.CommitEach(ctx, txns); err != nil {
				return err
			}
		}
		return nil
	})
	for i, result := range results {
		switch {
		case result.Err != nil:
		case result.Topic == nil || c.Latest().TopicByID(result.Topic.ID) != nil:
			results[i].Err = err
		default:
			c.log.Info().Str("topic", result.Topic.Name).Msg("deleted a topic")
		}
	}
	return results
}

func resolve(image *metadata.Image, ref metadata.TopicRef) metadata.TopicResult {
	topic, err := image.Topic(ref.Name), topics.Unknown(ref.Name)
	if ref.ID != (metadata.TopicID{}) {
		topic, err = image.TopicByID(ref.ID), kafkaerr.New(kerr.UnknownTopicID, "no topic has id %s", ref.ID)
	}
	if topic == nil {
		return metadata.TopicResult{Err: err}
	}
	return metadata.TopicResult{Topic: topic}
}

// deletions has a transaction for each of the topics that image still holds.
func deletions(image *metadata.Image, doomed []metadata.TopicResult) []keys.Txn {
	var txns []keys.Txn
	for _, result := range doomed {
		if result.Topic == nil {
			continue
		}
		if topic := image.TopicByID(result.Topic.ID); topic != nil {
			key := keys.TopicKey(topic.Name)
			txns = append(txns, keys.Txn{
				Guards: []keys.Guard{{Key: key, Revision: topic.Revision}},
				Ops:    []keys.Op{{Key: key}, {Key: keys.StatesPrefix(topic.Name), Prefix: true}},
			})
		}
	}
	return txns
}

// CreatePartitions returns an error, or nil, for each of specs, which must name different topics.
func (c *Controller) CreatePartitions(ctx context.Context, specs []metadata.NewPartitions, validateOnly bool) []error {
	defer c.showResult(ctx)
	errs := make([]error, len(specs))
	open := make([]int, len(specs))
	for i := range open {
		open[i] = i
	}
	err := c.changeEtcd(ctx, func(ctx context.Context) (err error) {
		for len(open) > 0 && err == nil {
			open, err = c.grow(ctx, specs, open, errs, validateOnly)
		}
		return err
	})
	for _, i := range open {
		errs[i] = err
	}
	return errs
}

// grow tries the specs whose indexes are open, and returns those that remain so.
func (c *Controller) grow(ctx context.Context, specs []metadata.NewPartitions, open []int, errs []error, validateOnly bool) ([]int, error) {
	image := c.Latest()
	planner := topics.NewPlanner(image, c.settings(image))
	grown := map[int]*metadata.Topic{}
	var sent []int
	var txns []keys.Txn
	for _, i := range open {
		if grown[i], errs[i] = planner.Grow(specs[i]); errs[i] == nil && !validateOnly {
			key := keys.TopicKey(specs[i].Topic)
			sent, txns = append(sent, i), append(txns, keys.Txn{
				Guards: []keys.Guard{{Key: key, Revision: grown[i].Revision}},
				Ops:    []keys.Op{{Key: key, Value: keys.Topic(grown[i])}},
			})
		}
	}
	held, err := c.store.CommitEach(ctx, txns)
	if err != nil {
		return sent, err
	}
	var lost []int
	for n, i := range sent {
		now := c.Latest().TopicByID(grown[i].ID)
		if !held[n] && (now == nil || !slices.EqualFunc(now.Assignment, grown[i].Assignment, slices.Equal)) {
			lost = append(lost, i)
		}
	}
	return lost, nil
}
