package protocol

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/protocol/records"
)

type fileSource struct {
	*os.File
	content     []byte
	references  atomic.Int32
	truncations uint64
}

func (s *fileSource) Descriptor(int64) (int, bool) { return int(s.Fd()), true }
func (s *fileSource) Truncations() uint64          { return s.truncations }
func (s *fileSource) Release()                     { s.references.Add(-1) }

func (s *fileSource) region(position, size int) records.Region {
	s.references.Add(1)
	return records.Region{Source: s, Position: int64(position), Size: size}
}

func newFileSource(t *testing.T) *fileSource {
	t.Helper()
	content := make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	path := filepath.Join(t.TempDir(), "segment")
	must(t, os.WriteFile(path, content, 0o600))
	file, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	return &fileSource{File: file, content: content}
}

// randomFetch returns the same answer in our form and in kmsg's.
func randomFetch(random *rand.Rand, version int16, source *fileSource) (Reply, *kmsg.FetchResponse) {
	ours := Reply{Fetched: &records.Fetched{SessionID: random.Int32()}}
	theirs := &kmsg.FetchResponse{Version: version, SessionID: ours.Fetched.SessionID}
	sometimes := func() bool { return random.IntN(3) == 0 }
	if sometimes() {
		ours.Fetched.Err, theirs.ErrorCode = kerr.InvalidFetchSessionEpoch, kerr.InvalidFetchSessionEpoch.Code
	}
	if version >= 16 && sometimes() {
		ours.Leaders = []kmsg.FetchResponseBroker{{NodeID: 1, Host: "a", Port: 2}, {NodeID: 3, Host: "b", Rack: new("r")}}
		theirs.Brokers = ours.Leaders
	}
	for i := range random.IntN(4) {
		topic := kmsg.FetchResponseTopic{Topic: fmt.Sprint("topic", i), TopicID: metadata.TopicID{byte(i)}}
		for index := range 1 + random.Int32N(3) {
			p := records.NewFetchedPartition(topic.Topic, topic.TopicID, index)
			q := kmsg.NewFetchResponseTopicPartition()
			p.HighWatermark, p.LastStableOffset, p.LogStartOffset = random.Int64(), random.Int64(), random.Int64()
			if sometimes() {
				p.Err, p.LeaderID, p.LeaderEpoch = kerr.NotLeaderForPartition, 3, 4
			}
			if sometimes() {
				p.DivergingEpoch, p.DivergingEndOffset, p.PreferredReadReplica = 5, 6, 7
			}
			if sometimes() {
				p.RemovalBound = 8
				q.UnknownTags.Set(records.CompactionTag, binary.BigEndian.AppendUint64(nil, 8))
			}
			if n := random.IntN(3); sometimes() {
				p.Aborted = []records.AbortedTransaction{{ProducerID: 1, FirstOffset: 2}, {}}[:n]
				q.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: 1, FirstOffset: 2}, {}}[:n]
			}
			position, size := random.IntN(1000), []int{0, 0, 100, 31_000, 40_000, 300_000}[random.IntN(6)]
			p.Records, q.RecordBatches = source.region(position, size), source.content[position:][:size]
			q.Partition, q.ErrorCode, q.PreferredReadReplica = index, kafkaerr.Code(p.Err), p.PreferredReadReplica
			q.HighWatermark, q.LastStableOffset, q.LogStartOffset = p.HighWatermark, p.LastStableOffset, p.LogStartOffset
			q.CurrentLeader.LeaderID, q.CurrentLeader.LeaderEpoch = p.LeaderID, p.LeaderEpoch
			q.DivergingEpoch.Epoch, q.DivergingEpoch.EndOffset = p.DivergingEpoch, p.DivergingEndOffset
			ours.Fetched.Partitions, topic.Partitions = append(ours.Fetched.Partitions, p), append(topic.Partitions, q)
		}
		theirs.Topics = append(theirs.Topics, topic)
	}
	return ours, theirs
}

func serveReplies(t *testing.T) (testClient, chan<- Reply) {
	t.Helper()
	replies := make(chan Reply, 1)
	return startServer(t, func(context.Context, kmsg.Request) (Reply, error) { return <-replies, nil }).connect(t), replies
}

func TestFetchEncoderEqualsKmsgInEveryVersion(t *testing.T) {
	source, random := newFileSource(t), rand.New(rand.NewPCG(1, 2))
	t.Run("serve", func(t *testing.T) {
		c, replies := serveReplies(t)
		for version := int16(4); version <= new(kmsg.FetchRequest).MaxVersion(); version++ {
			for round := range int32(30) {
				ours, theirs := randomFetch(random, version, source)
				replies <- ours
				c.send(encode(round, &kmsg.FetchRequest{Version: version}))
				var header []byte
				if theirs.IsFlexible() {
					header = []byte{0}
				}
				if !bytes.Equal(c.receive(round), theirs.AppendTo(header)) {
					t.Fatalf("v%d, round %d: the encodings differ", version, round)
				}
			}
		}
	})
	if left := source.references.Load(); left != 0 {
		t.Fatalf("%d references were never released", left)
	}
}

func fetchedOf(region records.Region) Reply {
	p := records.NewFetchedPartition("t", metadata.TopicID{}, 0)
	p.Records = region
	return Reply{Fetched: &records.Fetched{Partitions: []records.FetchedPartition{p}}}
}

func TestRecordsLargerThanTheSocketBufferArriveWhole(t *testing.T) {
	source := newFileSource(t)
	c, replies := serveReplies(t)
	replies <- fetchedOf(source.region(0, len(source.content)))
	c.send(encode(1, &kmsg.FetchRequest{Version: 11}))
	if !bytes.HasSuffix(c.receive(1), source.content) {
		t.Fatal("the records differ")
	}
}

func TestTruncatedLogNeverGivesAWholeReply(t *testing.T) {
	for _, size := range []int{100, 100_000} {
		source := newFileSource(t)
		source.truncations = 1
		c, replies := serveReplies(t)
		replies <- fetchedOf(source.region(0, size))
		c.send(encode(1, &kmsg.FetchRequest{Version: 12}))
		got, err := io.ReadAll(c)
		must(t, err)
		if len(got) >= 4 && len(got)-4 >= int(binary.BigEndian.Uint32(got)) {
			t.Fatalf("got a whole reply for %d bytes of a truncated log", size)
		}
	}
}
