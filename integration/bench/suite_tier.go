package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/integration/internal/cluster"
	"sazava/storage/tier/s3/s3test"
)

const (
	coldShare    = "cold consumers, as a share of plain downloads"
	copyingCost  = "steady, p99 while copying, as a multiple"
	coldPeak     = "peak resident memory with 100 cold readers, MiB"
	segmentsPeak = "peak resident memory with a million remote segments, MiB"
	moveTime     = "a move, s"

	earliestLocal, latestTiered = -4, -5
)

func tierTargets() map[string]target {
	return map[string]target{
		coldShare: {bound: 0.8, absolute: true, load: "cold"}, coldPeak: under(256).of("readers"),
		copyingCost: under(1.25).of("copying"), segmentsPeak: under(256).of("million"),
	}
}

// useStore restarts the brokers with an object store.
func (s *subject) useStore(ctx context.Context, settings []string) error {
	for _, node := range s.cluster.Nodes {
		if err := errors.Join(node.Kill(), node.Set(append(settings, "remote.log.manager.task.interval.ms=500")...)); err != nil {
			return err
		}
	}
	return s.cluster.Start(ctx)
}

func (s *subject) withSeaweed(ctx context.Context, use func(*cluster.Seaweed) error) error {
	store, err := cluster.StartSeaweed(ctx)
	if err != nil {
		return err
	}
	if err = s.useStore(ctx, store.Settings); err == nil {
		err = use(store)
	}
	return errors.Join(err, store.Close())
}

func tiered(ctx context.Context, s *subject) error {
	err := s.withSeaweed(ctx, func(store *cluster.Seaweed) error {
		cold := func(use func(topic) error) error { return s.withColdTopic(ctx, store, use) }
		return s.runOnce(ctx, []load{
			{"cold", func(context.Context, *subject) error {
				return cold(func(t topic) error { return s.readCold(ctx, store, t) })
			}},
			{"readers", func(context.Context, *subject) error {
				return cold(func(t topic) error { return s.crowdCold(ctx, store, t) })
			}},
			{"copying", func(context.Context, *subject) error { return s.steadyWhileCopying(ctx, store) }},
		})
	})
	if err != nil {
		return err
	}
	return s.runOnce(ctx, []load{{"million", millionSegments}})
}

// runOnce is for loads that take their own samples.
func (s *subject) runOnce(ctx context.Context, loads []load) error {
	for _, l := range s.wanted(loads) {
		if err := l.run(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
	}
	return nil
}

func listOffset(ctx context.Context, t topic, partition int32, timestamp int64) (int64, error) {
	req := &kmsg.ListOffsetsRequest{Version: 9, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{
		Topic: t.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: timestamp}},
	}}}
	resp, err := ask(ctx, t.leaders[partition], req.RequestWith)
	if err != nil {
		return 0, err
	}
	return resp.Topics[0].Partitions[0].Offset, kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
}

// awaitOffset waits until each partition's offset for a special time is within some records of its end.
func awaitOffset(ctx context.Context, t topic, timestamp, within int64) error {
	return retry(ctx, "wait for the records of "+t.name+" to reach the store", func(ctx context.Context) error {
		time.Sleep(50 * time.Millisecond)
		for partition := range int32(len(t.leaders)) {
			end, errEnd := listOffset(ctx, t, partition, -1)
			if at, err := listOffset(ctx, t, partition, timestamp); errors.Join(err, errEnd) != nil || at < end-within {
				return errors.Join(fmt.Errorf("partition %d is at %d of %d", partition, at, end), err, errEnd)
			}
		}
		return nil
	})
}

func awaitEmpty(ctx context.Context, store *cluster.Seaweed) error {
	return retry(ctx, "wait for the objects to go", func(ctx context.Context) error {
		time.Sleep(100 * time.Millisecond)
		objects, err := store.Objects(ctx)
		if slices.ContainsFunc(objects, func(o minio.ObjectInfo) bool { return o.Size > 0 }) {
			return fmt.Errorf("%d are left", len(objects))
		}
		return err
	})
}

func (s *subject) fill(ctx context.Context, t topic, batches int) error {
	all := slices.Repeat([][]byte{plainBatch(largeShape())}, batches)
	return new(meter).burst(ctx, s, t.leaders, func(partition int32, c *conn) (int, error) {
		return produce(c, produceHead(produceRequest(t.name, all[0], partition)), all, time.Now().Add(retryTimeout))
	})
}

// coldBatches, of 1 MB, are in each partition of a cold topic. Together they are many times the cache.
const coldBatches = 100

func (s *subject) withColdTopic(ctx context.Context, store *cluster.Seaweed, use func(topic) error) error {
	s.topicConfigs = []string{"remote.storage.enable=true", "local.retention.ms=1000", "retention.ms=-1"}
	err := s.withTopic(ctx, loadPartitions, func(t topic) error {
		if err := errors.Join(s.fill(ctx, t, coldBatches), awaitOffset(ctx, t, earliestLocal, 0)); err != nil {
			return err
		}
		return use(t)
	})
	return errors.Join(err, awaitEmpty(ctx, store))
}

// readCold sets a consumer of each partition against a download of each partition's objects, in turns.
func (s *subject) readCold(ctx context.Context, store *cluster.Seaweed, t topic) error {
	objects, err := store.Objects(ctx)
	for range 1 + countedSamples {
		var bytes atomic.Int64
		var consumers meter
		took, _, errPlain := inEachPartition(func(partition int32) (time.Duration, error) {
			for _, o := range objects {
				if path.Ext(o.Key) == ".log" && path.Base(path.Dir(o.Key)) == fmt.Sprint(partition) {
					if err := downloadObject(ctx, store, o.Key); err != nil {
						return 0, err
					}
					bytes.Add(o.Size)
				}
			}
			return 0, nil
		})
		errCold := consumers.burst(ctx, s, t.leaders, func(partition int32, c *conn) (int, error) { return readBack(ctx, c, t, partition) })
		if err := errors.Join(err, errPlain, errCold); err != nil {
			return err
		}
		s.record("plain downloads, MB a second", float64(bytes.Load())/megabyte/took.Seconds())
		s.record("cold consumers, MB a second", float64(bytes.Load())/megabyte/consumers.wall.Seconds())
		s.record(coldShare, took.Seconds()/consumers.wall.Seconds())
	}
	return nil
}

func downloadObject(ctx context.Context, store *cluster.Seaweed, key string) error {
	object, err := store.Client.GetObject(ctx, s3test.Bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return err
	}
	defer object.Close()
	_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, object, make([]byte, 1<<20))
	return err
}

// crowdCold starts its readers at different places, and on a new process, whose peak is then theirs.
func (s *subject) crowdCold(ctx context.Context, store *cluster.Seaweed, t topic) error {
	const readers, batchesEach = 100, 15
	if err := s.useStore(ctx, store.Settings); err != nil {
		return err
	}
	if err := awaitOffset(ctx, t, earliestLocal, 0); err != nil {
		return err
	}
	var m meter
	err := m.burst(ctx, s, slices.Repeat(t.leaders[:1], readers), func(i int32, c *conn) (int, error) {
		offset := int64(i) * (coldBatches - batchesEach) / readers * int64(largeShape().records)
		for n, deadline := 0, time.Now().Add(retryTimeout); n < batchesEach; {
			if err := c.send(fetchRequest(t.name, i%loadPartitions, offset)); err != nil {
				return n, err
			}
			// A reader whose turn at the store has not come gets no batch, and asks again.
			if next, _, err := receiveFetch(c); err == nil {
				offset, n = next, n+1
			} else if !errors.Is(err, errNoBatch) || time.Now().After(deadline) {
				return n, err
			}
		}
		return batchesEach, nil
	})
	s.record("100 cold readers, MB a second", float64(m.work)/m.wall.Seconds())
	s.record(coldPeak, s.peakMiB())
	return err
}

// steadyWhileCopying rolls the segments alike with and without copying.
func (s *subject) steadyWhileCopying(ctx context.Context, store *cluster.Seaweed) error {
	for round := range 1 + countedSamples {
		var p99 [2]float64
		var copied int64
		for i, enabled := range []string{"false", "true"} {
			s.topicConfigs = []string{"remote.storage.enable=" + enabled, "segment.ms=2000", "segment.jitter.ms=1000"}
			err := s.withTopic(ctx, clientPartitions, func(t topic) error {
				took, err := new(meter).stream(ctx, s, t, steadyRate*int(steadyDuration/time.Second), time.Second*clientProducers/steadyRate)
				if err != nil {
					return err
				}
				slices.Sort(took)
				p99[i] = milliseconds(took[len(took)*99/100])
				if round == 0 && i == 1 { // The warm-up is also the store's.
					if err := awaitOffset(ctx, t, latestTiered, 1); err != nil {
						return err
					}
				}
				if copied, err = bytesIn(ctx, store); err == nil && (copied > 0) != (i == 1) {
					return fmt.Errorf("with remote.storage.enable=%s, %d bytes were copied", enabled, copied)
				}
				return err
			})
			if err := errors.Join(err, awaitEmpty(ctx, store)); err != nil {
				return err
			}
		}
		s.record("steady, p99, ms", p99[0])
		s.record("steady, p99 while copying, ms", p99[1])
		s.record("steady, copied meanwhile, MB", float64(copied)/megabyte)
		s.record(copyingCost, p99[1]/p99[0])
	}
	return nil
}

// bytesIn counts the copies of segments.
func bytesIn(ctx context.Context, store *cluster.Seaweed) (size int64, _ error) {
	objects, err := store.Objects(ctx)
	for _, o := range objects {
		if path.Ext(o.Key) == ".log" {
			size += o.Size
		}
	}
	return size, err
}

// millionSegments has a broker load a list that no store holds: its keys are made up as they are asked for.
func millionSegments(ctx context.Context, s *subject) error {
	const segments, page = 1_000_000, 500
	store, now := new(s3test.Store), time.Now().UnixMilli()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		folder := r.URL.Query().Get("prefix")
		if !strings.HasSuffix(folder, "/0/") {
			store.ServeHTTP(w, r)
			return
		}
		from, _ := strconv.Atoi(r.URL.Query().Get("continuation-token")) // the first page has none
		fmt.Fprintf(w, "<ListBucketResult><IsTruncated>%t</IsTruncated><NextContinuationToken>%d</NextContinuationToken>", from+page < segments, from+page)
		for base := from; base < from+page; base++ {
			for _, suffix := range []string{"index", "log"} {
				fmt.Fprintf(w, "<Contents><Key>%s%020d_0_%d_100_%d_0_%016x.%s</Key><Size>100</Size></Contents>", folder, base+1, base, now, base, suffix)
			}
		}
		fmt.Fprint(w, "</ListBucketResult>")
	}))
	defer server.Close()
	if err := s.useStore(ctx, cluster.StoreSettings(server.URL)); err != nil {
		return err
	}
	s.topicConfigs = []string{"remote.storage.enable=true"}
	return s.withTopic(ctx, 1, func(t topic) error {
		start := time.Now()
		err := retry(ctx, "wait for the list", func(ctx context.Context) error {
			if last, err := listOffset(ctx, t, 0, latestTiered); last != segments-1 {
				return errors.Join(fmt.Errorf("the last copied offset is %d", last), err)
			}
			return nil
		})
		s.record("listing a million remote segments, s", time.Since(start).Seconds())
		s.record(segmentsPeak, s.peakMiB())
		return err
	})
}

// tieredMove moves a partition's only replica back and forth. Its local tail is the same at every scale.
func tieredMove(ctx context.Context, s *subject) error {
	const history, tail = 60, 24
	return s.withSeaweed(ctx, func(*cluster.Seaweed) error {
		name := "moving"
		_, err := s.cluster.Command(ctx, "topic", "create", name, "-p", "1", "-r", "1",
			"-c", "remote.storage.enable=true", "-c", "segment.bytes=4200000", "-c", fmt.Sprint("local.retention.bytes=", tail*1_000_000))
		if err != nil {
			return err
		}
		t, err := writeEverywhere(ctx, s.addresses()[0], name, 1)
		if err != nil {
			return err
		}
		if err := errors.Join(s.fill(ctx, t, history*s.scale), awaitOffset(ctx, t, earliestLocal, int64((tail+4)*largeShape().records))); err != nil {
			return err
		}
		for range 1 + countedSamples {
			to := s.cluster.Nodes[1-slices.Index(s.addresses(), t.leaders[0])]
			if !s.pass() {
				return context.Canceled
			}
			start := time.Now()
			if t, err = moveTo(ctx, to, name); err != nil {
				return err
			}
			s.record(moveTime, time.Since(start).Seconds())
		}
		return nil
	})
}

func moveTo(ctx context.Context, to *cluster.Node, name string) (t topic, _ error) {
	req := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	req.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{Topic: name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: []int32{to.ID}}}}}
	resp, err := ask(ctx, to.Address, req.RequestWith)
	if err == nil {
		err = errors.Join(kerr.ErrorForCode(resp.ErrorCode), kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode))
	}
	if err != nil {
		return t, err
	}
	err = retry(ctx, "wait for the move", func(ctx context.Context) (err error) {
		if t, _, err = describe(ctx, to.Address, name); err == nil && t.leaders[0] != to.Address {
			err = errors.New("the old replica still leads")
		}
		return err
	})
	return t, err
}
