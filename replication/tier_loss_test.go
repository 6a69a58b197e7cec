package replication

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/protocol/batch"
	"sazava/replication/partition"
	"sazava/storage/producers"
	"sazava/storage/tier/s3/s3test"
)

// loseAllDisks elects node 0, with an empty log.
func (c *cluster) loseAllDisks() {
	for _, n := range c.nodes {
		n.stop()
		must(c.t, os.RemoveAll(n.dir))
	}
	c.elect("t", 0)
	for _, n := range c.nodes {
		n.start()
	}
}

func TestAPartitionThatLostEveryDiskGoesOnFromTheStore(t *testing.T) {
	t.Parallel()
	for _, start := range []int{0, 4, 9} {
		t.Run(fmt.Sprint("it starts at ", start), func(t *testing.T) {
			t.Parallel()
			c := newTieredCluster(t, 2, nil)
			n := c.nodes[0]
			n.fill(0, 9, 3)
			_, err := n.partition("t", 0).DeleteRecords(int64(start))
			must(t, err)
			_, err = n.partition("t", 0).AwaitDeletion(t.Context(), int64(start))
			must(t, err)
			n.tend()

			c.loseAllDisks()
			c.remote.Obey(failing("LIST", "", s3test.Fail))
			if n.tryTend() == nil {
				t.Fatal("the wait for the store went unreported")
			}
			_, err = n.partition("t", 0).Append(write("early", nil))
			wantError(t, err, kerr.NotLeaderForPartition)
			c.remote.Obey(nil)
			n.tend()
			n.fill(9, 12, 3)
			n.serves(int64(start), numbered(start, 12)...)
			c.awaitISR("t", 0, 1)
			c.elect("t", 1, 0)
			c.nodes[1].awaitCommitted(12)
			c.nodes[1].serves(int64(start), numbered(start, 12)...)
		})
	}
}

func TestATransactionWhoseMarkerWasLostWithTheDisksHoldsUpNoReader(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 2, nil)
	n, p := c.nodes[0], c.nodes[0].partition("t", 0)
	appendInTransaction(t, p, 7)
	n.tend()
	_, err := p.Append(partition.Write{Records: batch.Marker{ProducerID: 7}.Batch(time.Now().UnixMilli()), Origin: producers.Coordinator, LeaderEpoch: partition.AnyEpoch, Now: time.Now()})
	must(t, err)
	n.awaitCommitted(2)
	_, err = p.Remote().Tend(t.Context()) // it copies the record, and not yet the marker
	must(t, err)

	c.loseAllDisks()
	n.tend()
	c.awaitISR("t", 0, 1)
	produce(t, n.partition("t", 0), "v001")
	c.elect("t", 1, 0)
	for _, n := range c.nodes {
		n.awaitCommitted(2)
		wantEqual(t, "the end", n.partition("t", 0).Offsets().End, 2)
		wantEqual(t, "the last stable offset", n.partition("t", 0).Offsets().LastStable, 2)
	}
}

func TestARestoredTopicThatLostEveryDiskKeepsItsNewerRecords(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 1, nil)
	n := c.nodes[0]
	n.fill(0, 4, 2)
	folders, err := n.tier.FindSources(t.Context(), "t")
	must(t, err)
	values := map[string]string{metadata.TierName: "t", metadata.TierSource: folders[0]}
	metadata.Restoration{End: 4}.AddTo(values, 0)
	c.mu.Lock()
	c.remote.entries[metadata.TopicID{byte(c.epochs + 1)}.String()] = values
	c.mu.Unlock()
	c.create("t", 1, tiered(), 0)
	n.tend()
	n.fill(4, 8, 2)
	c.loseAllDisks()
	n.tend()
	n.serves(0, numbered(0, 8)...)
}

func TestAnEmptyPartitionWaitsForTheStoreOnlyIfItMayHaveLostRecords(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 2, nil)
	c.mu.Lock()
	c.remote.entries[c.topics["t"].ID.String()] = map[string]string{metadata.TierName: "t"}
	c.mu.Unlock()
	c.elect("t", 1, 0)
	wantEqual(t, "leads beside another in sync", c.nodes[1].partition("t", 0).TierRole().Leads, true)
	c.elect("t", 1)
	wantEqual(t, "leads once more", c.nodes[1].partition("t", 0).TierRole().Leads, true)
	c.loseAllDisks()
	c.nodes[0].tend()
	c.nodes[0].fill(0, 2, 2)
	c.nodes[0].serves(0, numbered(0, 2)...)
}

func TestSettingsFromAnOldBackupDeleteNothingAtFirst(t *testing.T) {
	t.Parallel()
	for _, old := range []map[string]string{tiered("retention.bytes=0"), tiered("remote.storage.enable=false", "remote.log.delete.on.disable=true")} {
		c := newTieredCluster(t, 1, nil)
		n := c.nodes[0]
		n.fill(0, 4, 2)
		n.tier.KeepAllFor(time.Hour)
		c.configure("t", old)
		n.tend()
		wantEqual(t, "the start at first", n.partition("t", 0).Offsets().Start, 0)
		wantEqual(t, "copies at first", len(c.remote.Keys(".log")), 2)
		n.ahead.Store(int64(time.Hour))
		n.tend()
		wantEqual(t, "copies", len(c.remote.Keys(".log")), 0)
	}
}

func TestAReplicaBeginsNoLowerThanTheStartOfTheLeaderThatMadeItsCopy(t *testing.T) {
	t.Parallel()
	c := newTieredCluster(t, 3, map[string]string{"follower.fetch.last.tiered.offset.enable": "true"})
	old, leader, emptied := c.nodes[0], c.nodes[1], c.nodes[2]
	old.fill(0, 2, 2)
	for _, value := range numbered(2, 6) {
		produce(t, old.partition("t", 0), value)
	}
	leader.awaitCommitted(6)
	leader.stop()
	emptied.stop()
	must(t, os.RemoveAll(emptied.dir))
	leader.cut.Store(true)
	leader.start()
	c.elect("t", 0, 1)
	// No follower hears of this, and offsets 2 and 3 are never copied.
	_, err := old.partition("t", 0).DeleteRecords(4)
	must(t, err)
	old.tend()
	old.stop()

	leader.cut.Store(false)
	c.elect("t", 1)
	leader.serves(0, numbered(0, 6)...)
	_, err = leader.partition("t", 0).Remote().CopiedEnd(t.Context(), c.state("t").LeaderEpoch)
	must(t, err)
	emptied.start()
	c.awaitISR("t", 1, 2)
	c.elect("t", 2, 1)
	emptied.serves(4, numbered(4, 6)...)
}
