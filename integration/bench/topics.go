package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

// loadPartitions is the size of the topic, and the number of connections, of every rate load.
const loadPartitions = 6

// A topic is a topic with the address of each partition's leader.
type topic struct {
	name    string
	id      [16]byte
	leaders []string
}

func address(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// withTopic runs use on a fresh topic, each of whose partitions has taken one
// write. Deleting it afterwards gives the next load the same pages of memory.
func (s *subject) withTopic(ctx context.Context, partitions int32, use func(topic) error) error {
	s.topicsMade++
	t, err := s.createTopic(ctx, fmt.Sprint("bench-", s.topicsMade), partitions)
	if err != nil {
		return err
	}
	return errors.Join(use(t), s.checkInSync(ctx, t), s.deleteTopic(ctx, t.name))
}

func (s *subject) createTopic(ctx context.Context, name string, partitions int32) (topic, error) {
	req := &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: 120_000, Topics: []kmsg.CreateTopicsRequestTopic{
		{Topic: name, NumPartitions: partitions, ReplicationFactor: int16(len(s.addresses()))},
	}}
	for _, config := range s.topicConfigs {
		key, value, _ := strings.Cut(config, "=")
		req.Topics[0].Configs = append(req.Topics[0].Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	resp, err := ask(ctx, s.addresses()[0], req.RequestWith)
	if err == nil {
		err = kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	}
	if err != nil {
		return topic{}, fmt.Errorf("create %s: %w", name, err)
	}
	return writeEverywhere(ctx, s.addresses()[0], name, partitions)
}

func (s *subject) deleteTopic(ctx context.Context, name string) error {
	req := &kmsg.DeleteTopicsRequest{Version: 5, TimeoutMillis: 120_000, TopicNames: []string{name}}
	resp, err := ask(ctx, s.addresses()[0], req.RequestWith)
	if err == nil {
		err = kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("delete %s: %w", name, err)
	}
	return retry(ctx, "wait for the files of "+name+" to go", func(context.Context) error { return s.checkFilesGone(name) })
}

// describe returns a topic as the broker at via knows it, and whether all its replicas are in sync.
func describe(ctx context.Context, via, name string) (t topic, inSync bool, err error) {
	req := &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
	resp, err := ask(ctx, via, req.RequestWith)
	if err != nil {
		return t, false, err
	}
	brokers := make(map[int32]string)
	for _, b := range resp.Brokers {
		brokers[b.NodeID] = address(b.Host, b.Port)
	}
	found := resp.Topics[0]
	t, inSync = topic{name, found.TopicID, make([]string, len(found.Partitions))}, true
	for _, p := range found.Partitions {
		t.leaders[p.Partition] = brokers[p.Leader]
		inSync = inSync && len(p.ISR) == len(p.Replicas)
	}
	return t, inSync, kerr.ErrorForCode(found.ErrorCode)
}

// writeEverywhere returns once each partition has acknowledged a write.
func writeEverywhere(ctx context.Context, via, name string, partitions int32) (topic, error) {
	owed := make(map[int32]bool)
	for p := range partitions {
		owed[p] = true
	}
	return writeToEach(ctx, via, name, owed)
}

func writeToEach(ctx context.Context, via, name string, owed map[int32]bool) (t topic, err error) {
	batch := plainBatch(shape{records: 1, valueBytes: 100})
	err = retry(ctx, "write to each partition of "+name, func(ctx context.Context) (err error) {
		began := time.Now()
		if t, _, err = describe(ctx, via, name); err != nil {
			return err
		}
		// Asking about thousands of partitions without a pause would take a core from the brokers.
		describing := time.Since(began)
		byLeader := make(map[string][]int32)
		for _, p := range slices.Sorted(maps.Keys(owed)) {
			byLeader[t.leaders[p]] = append(byLeader[t.leaders[p]], p)
		}
		delete(byLeader, "")
		var writers errgroup.Group
		var owing sync.Mutex
		for leader, led := range byLeader {
			writers.Go(func() error {
				return writeTo(ctx, leader, produceRequest(name, batch, led...), func(partition int32) {
					owing.Lock()
					defer owing.Unlock()
					delete(owed, partition)
				})
			})
		}
		err = writers.Wait()
		if len(owed) > 0 {
			time.Sleep(min(3*describing, 25*time.Millisecond))
			return errors.Join(fmt.Errorf("%d partitions took no write", len(owed)), err)
		}
		return nil
	})
	return t, err
}

// writeTo calls took for each partition that took the write.
func writeTo(ctx context.Context, leader string, req *kmsg.ProduceRequest, took func(partition int32)) error {
	req.TimeoutMillis = int32((5 * time.Second).Milliseconds())
	resp, err := ask(ctx, leader, req.RequestWith)
	if err != nil {
		return err
	}
	for _, p := range resp.Topics[0].Partitions {
		if p.ErrorCode == 0 {
			took(p.Partition)
		} else {
			err = kerr.ErrorForCode(p.ErrorCode)
		}
	}
	return err
}

// findCoordinator returns the address of the coordinator of a group (0) or a transactional id (1).
func (s *subject) findCoordinator(ctx context.Context, kind int8, key string) (found string, err error) {
	req := &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorType: kind, CoordinatorKey: key}
	err = retry(ctx, "find the coordinator of "+key, func(ctx context.Context) error {
		resp, err := ask(ctx, s.addresses()[0], req.RequestWith)
		if err != nil {
			return err
		}
		found = address(resp.Host, resp.Port)
		return kerr.ErrorForCode(resp.ErrorCode)
	})
	return found, err
}

func initProducer(ctx context.Context, broker string, transactionalID *string) (p producer, err error) {
	req := kmsg.NewPtrInitProducerIDRequest()
	req.Version, req.TransactionalID, req.TransactionTimeoutMillis = 4, transactionalID, 60_000
	err = retry(ctx, "get a producer id", func(ctx context.Context) error {
		resp, err := ask(ctx, broker, req.RequestWith)
		if err != nil {
			return err
		}
		p = producer{resp.ProducerID, resp.ProducerEpoch}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
	return p, err
}
