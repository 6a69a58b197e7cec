package replication

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"sazava/protocol/batch"
)

var (
	scrubbing = map[string]string{"log.scrub.interval.ms": "5", "replica.fetch.wait.max.ms": "10", "log.segment.delete.delay.ms": "0"}
	// smallSegments rolls every few batches of fill.
	smallSegments = map[string]string{"segment.index.bytes": "48", "index.interval.bytes": "0"}
)

// fill produces count values and returns them.
func fill(t *testing.T, p *Partition, count int) (values []string) {
	for i := range count {
		values = append(values, fmt.Sprint("value ", i))
	}
	produce(t, p, values...)
	return values
}

func (n *node) files(pattern string) []string {
	found, err := filepath.Glob(filepath.Join(n.dir, "t-0", pattern))
	must(n.cluster.t, err)
	return found
}

// Places in a batch.
const (
	inOffset = 7
	inLength = 9
	inEpoch  = 15
	inMagic  = 16
	inRecord = batch.HeaderSize + 8
)

// flip changes one bit of the stored batch at offset.
func (n *node) flip(offset int64, place int) {
	t := n.cluster.t
	for _, path := range n.files("*.log") {
		content, err := os.ReadFile(path)
		must(t, err)
		for at := 0; at < len(content); at += batch.Batch(content[at:]).Size() {
			if batch.Batch(content[at:]).BaseOffset() == offset {
				file, err := os.OpenFile(path, os.O_WRONLY, 0)
				must(t, err)
				defer file.Close()
				_, err = file.WriteAt([]byte{content[at+place] ^ 0x40}, int64(at+place))
				must(t, err)
				return
			}
		}
	}
	t.Fatalf("no batch at %d", offset)
}

// holdsSound waits until the node serves just these values, with good checksums.
func (n *node) holdsSound(want []string) {
	t := n.cluster.t
	t.Helper()
	eventually(t, "a replica holds every record unharmed", func() bool {
		var got []string
		for len(got) < len(want) {
			req := ask("t", int64(len(got)))
			req.ReplicaID = -2
			b, _, err := batch.Next(n.connect().one(req).RecordBatches)
			if err != nil || b.VerifyCRC() != nil || b.BaseOffset() != int64(len(got)) {
				return false
			}
			got = append(got, valuesOf(t, b)...)
		}
		return slices.Equal(got, want)
	})
}

func (c *cluster) awaitMended(values []string, damaged ...int32) {
	c.t.Helper()
	for _, n := range c.nodes {
		want := slices.Contains(damaged, n.id)
		eventually(c.t, "just the damaged replicas set segments aside", func() bool { return len(n.files("*.damaged")) > 0 == want })
		n.holdsSound(values)
	}
	eventually(c.t, "all are in sync", func() bool { return len(c.state("t").ISR) == len(c.nodes) })
}

func TestScenario12AFlippedOldBitIsScrubbedAndRefetched(t *testing.T) {
	t.Parallel()
	for i, place := range []int{inOffset, inLength, inEpoch, inMagic, inRecord} {
		t.Run(fmt.Sprint("byte ", place), func(t *testing.T) {
			t.Parallel()
			c, victim := newCluster(t, 2, scrubbing), int32(i%2)
			c.create("t", 1, smallSegments, 0, 1)
			values := fill(t, c.nodes[0].partition("t", 0), 12)
			c.nodes[victim].flip(5, place)
			c.awaitMended(values, victim)
			wantEqual(t, "leader", c.state("t").Leader, 1-victim)
			produce(t, c.nodes[1-victim].partition("t", 0), "more")
			eventually(t, "only the bad segment is kept", func() bool { return len(c.nodes[victim].files("*.damaged")) == 1 })
		})
	}
}

func TestALeaderWhoseBatchAFollowerRefusesStepsOut(t *testing.T) {
	t.Parallel()
	for _, place := range []int{inOffset, inLength, inEpoch, inRecord} {
		t.Run(fmt.Sprint("byte ", place), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3, map[string]string{"replica.fetch.wait.max.ms": "10"})
			c.create("t", 1, nil, 0, 1, 2)
			c.nodes[2].stop()
			c.elect("t", 0, 1)
			values := fill(t, c.nodes[0].partition("t", 0), 12)
			c.nodes[0].flip(5, place)
			c.nodes[2].start()
			c.awaitMended(values, 0)
		})
	}
}

func TestALeaderThatReadsABadHeaderStepsOut(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, map[string]string{"replica.fetch.wait.max.ms": "10"})
	c.create("t", 1, nil, 0, 1)
	values := fill(t, c.nodes[0].partition("t", 0), 50)
	c.nodes[0].flip(5, inMagic)
	c.nodes[0].connect().one(ask("t", 6))
	c.awaitMended(values, 0)
}

func TestTheOnlyCopyServesOnThoughDamaged(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, scrubbing)
	c.create("t", 1, smallSegments, 0, 1)
	leader := c.nodes[0].partition("t", 0)
	values := fill(t, leader, 12)
	c.nodes[1].stop()
	c.elect("t", 0)
	log, err := c.nodes[0].store.OpenLog(leader.Name, leader.TopicID, c.nodes[0].settings.Load().Topic(smallSegments))
	must(t, err)
	c.nodes[0].flip(5, inRecord)
	eventually(t, "the damage is found", log.Damaged)
	must(t, log.Tend(write("", nil).Now)) // which tells the replica
	produce(t, leader, "more")
	wantEqual(t, "the last record", valuesOf(t, c.nodes[0].connect().one(ask("t", 12)).RecordBatches)[0], "more")
	wantEqual(t, "segments set aside", len(c.nodes[0].files("*.damaged")), 0)

	c.nodes[1].start()
	c.awaitMended(append(values, "more"), 0)
}

func TestReplicasDamagedInDifferentPlacesMendEachOther(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, map[string]string{"replica.fetch.wait.max.ms": "10"})
	c.create("t", 1, nil, 0, 1)
	values := fill(t, c.nodes[0].partition("t", 0), 12)
	c.nodes[1].holds("t", values...)
	c.nodes[0].flip(8, inRecord)
	c.nodes[1].flip(3, inRecord)
	p := c.nodes[1].partition("t", 0)
	log, err := c.nodes[1].store.OpenLog(p.Name, p.TopicID, c.nodes[1].settings.Load().Topic(nil))
	must(t, err)
	log.Suspect(3)
	c.awaitMended(values, 0, 1)
}

func TestAFollowerTakesNoFlippedOffsetForAGap(t *testing.T) {
	t.Parallel()
	// The batch that leaps ends a reply, so nothing in that contradicts it.
	for _, perReply := range []int{1, 3} {
		t.Run(fmt.Sprint(perReply, " batches in a reply"), func(t *testing.T) {
			t.Parallel()
			size := len(write("value 0", nil).Records)
			c := newCluster(t, 3, map[string]string{"replica.fetch.wait.max.ms": "10", "replica.fetch.max.bytes": fmt.Sprint(perReply * size)})
			c.create("t", 1, nil, 0, 1, 2)
			c.nodes[2].stop()
			c.elect("t", 0, 1)
			values := fill(t, c.nodes[0].partition("t", 0), 100)
			c.nodes[0].flip(5, inOffset)
			c.nodes[2].start()
			c.awaitMended(values, 0)
		})
	}
}
