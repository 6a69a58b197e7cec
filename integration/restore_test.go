package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/integration/internal/cluster"
)

// A drill follows docs/operate/operations.md.
type drill struct {
	*site
	backup string
	// acked holds each topic's records. Each came from a new producer, in a new leader epoch.
	acked map[string][]*kgo.Record
}

var loneNode = cluster.Config{Settings: []string{"controller.quorum.voters=", "controller.listener.names=", "process.roles="}}

func TestRestoredMetadataLosesAndReusesNothing(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]cluster.Config{
		"lone node":     loneNode,
		"voters":        {Brokers: 3},
		"external etcd": {Brokers: 3, ExternalEtcd: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDrill(t, config)
			d.create(t, "old", d.everyBroker()...)
			d.create(t, "remade", 1)
			d.write(t, "old")
			d.do(t, "metadata backup "+d.backup)

			_, err := d.admin.DeleteTopic(patient(t), "remade")
			check(t, err)
			for _, young := range []string{"remade", "young"} {
				d.create(t, young, 1)
				d.write(t, young)
			}
			// With three brokers, node 1 stays down: the backup's leader lacks the next record.
			check(t, d.Node(1).Kill())
			if len(d.Nodes) == 1 {
				d.heal(t)
			}
			d.write(t, "old")

			// The second time, the backup is also older than the first restore.
			for range 2 {
				d.restore(t)
				d.write(t, "old")
				d.holdsAll(t, "old")
			}
			d.awaitInSync(t, "old")
			d.stray(t, "remade")
			d.adopt(t, "young")
			d.write(t, "young")
			d.holdsAll(t, "young")
		})
	}
}

func newDrill(t *testing.T, config cluster.Config) *drill {
	c := cluster.Prepare(t, config)
	if len(c.Nodes) == 1 {
		check(t, c.Node(1).Set("listeners=PLAINTEXT://"+c.Node(1).Address))
	}
	d := &drill{site: siteOf(t, c), backup: filepath.Join(t.TempDir(), "backup"), acked: map[string][]*kgo.Record{}}
	d.heal(t)
	return d
}

func (d *drill) everyBroker() (ids []int32) {
	for _, n := range d.Nodes {
		ids = append(ids, n.ID)
	}
	return ids
}

func (d *drill) create(t *testing.T, name string, replicas ...int32) {
	t.Helper()
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: name, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: replicas}},
	}}
	d.afresh(t, func(ctx context.Context, client *kgo.Client) error {
		response, err := request.RequestWith(ctx, client)
		if err != nil || response.Topics[0].ErrorCode == kerr.TopicAlreadyExists.Code {
			return err // an earlier try may have timed out and yet succeeded
		}
		return kerr.ErrorForCode(response.Topics[0].ErrorCode)
	})
}

func (d *drill) write(t *testing.T, name string) {
	t.Helper()
	record := &kgo.Record{Topic: name, Value: fmt.Append(nil, "record ", len(d.acked[name]))}
	producer := d.newClient(t)
	defer producer.Close()
	check(t, producer.ProduceSync(patient(t), record).FirstErr())
	for _, records := range d.acked {
		if slices.ContainsFunc(records, func(r *kgo.Record) bool { return r.ProducerID == record.ProducerID }) {
			t.Errorf("producer id %d was given out twice", record.ProducerID)
		}
	}
	d.acked[name] = append(d.acked[name], record)
}

func (d *drill) holdsAll(t *testing.T, name string) {
	t.Helper()
	consumer := d.newClient(t, kgo.ConsumeTopics(name))
	defer consumer.Close()
	var read []*kgo.Record
	acked := d.acked[name]
	for ctx := patient(t); len(read) == 0 || read[len(read)-1].Offset < acked[len(acked)-1].Offset; {
		read = append(read, consumer.PollFetches(ctx).Records()...)
		check(t, ctx.Err())
	}
	if len(read) != len(acked) {
		t.Fatalf("%s has %d records of the %d acknowledged", name, len(read), len(acked))
	}
	for i, r := range read {
		if string(r.Value) != string(acked[i].Value) {
			t.Errorf("%s has %q in place of %q", name, r.Value, acked[i].Value)
		}
		if i > 0 && r.LeaderEpoch <= read[i-1].LeaderEpoch {
			t.Errorf("in %s, leader epoch %d follows %d", name, r.LeaderEpoch, read[i-1].LeaderEpoch)
		}
	}
}

func memberDir(n *cluster.Node) string { return filepath.Join(n.DataDir(), "__metadata") }

func (d *drill) restore(t *testing.T) {
	t.Helper()
	for _, n := range d.Nodes {
		check(t, n.Kill())
	}
	if d.Etcd != nil {
		d.do(t, d.restoreOn(d.Node(2)))
		d.nobodyLeadsAlone(t)
	} else {
		for _, n := range d.Nodes {
			d.do(t, d.restoreOn(n))
		}
	}
	d.heal(t)
}

func (d *drill) restoreOn(n *cluster.Node) string {
	return "metadata restore " + d.backup + " " + n.SettingsFile()
}

func TestABadRestoreChangesNothing(t *testing.T) {
	t.Parallel()
	d, other := newDrill(t, loneNode), newDrill(t, loneNode)
	d.do(t, "metadata backup "+d.backup)
	other.do(t, "metadata backup "+other.backup)
	d.create(t, "young", 1)
	d.write(t, "young")
	d.refuses(t, d.restoreOn(d.Node(1)), "the node is running")

	check(t, d.Node(1).Stop(patient(t)))
	d.refuses(t, other.restoreOn(d.Node(1)), "another cluster")
	d.refuses(t, "metadata restore "+d.backup, "name the node's settings file")
	whole, err := os.ReadFile(d.backup)
	check(t, err)
	flipped := slices.Clone(whole)
	flipped[len(whole)/2] ^= 1
	for _, damaged := range [][]byte{nil, whole[:len(whole)-1], flipped} {
		check(t, os.WriteFile(d.backup, damaged, 0o600))
		d.refuses(t, d.restoreOn(d.Node(1)), "damaged")
	}
	d.heal(t)
	d.holdsAll(t, "young")
}

func TestALoneNodeOutlivesDamageToItsMetadata(t *testing.T) {
	t.Parallel()
	d := newDrill(t, loneNode)
	member := filepath.Join(memberDir(d.Node(1)), "member")
	database := filepath.Join(member, "snap", "db")
	for i, damage := range []func() error{
		func() error { return os.Truncate(database, 0) },
		func() error { return os.Truncate(database, 9000) },
		func() error { return os.WriteFile(database, bytes.Repeat([]byte("noise"), 20_000), 0o600) },
		func() error { return os.RemoveAll(filepath.Join(member, "wal")) },
		func() error { return os.RemoveAll(memberDir(d.Node(1))) },
	} {
		name := fmt.Sprint("t", i)
		d.create(t, name, 1)
		d.write(t, name)
		check(t, d.Node(1).Stop(patient(t)))
		check(t, damage())
		d.heal(t)
		d.write(t, name)
		d.holdsAll(t, name)
	}
	d.holdsAll(t, "t0")
}

// nobodyLeadsAlone starts the backup's leader before the replicas that have more.
func (d *drill) nobodyLeadsAlone(t *testing.T) {
	t.Helper()
	check(t, d.Node(1).Start())
	d.afresh(t, func(ctx context.Context, client *kgo.Client) error {
		described, err := kadm.NewClient(client).Metadata(ctx, "old", "remade")
		if err != nil {
			return err
		}
		if p, ok := described.Topics["remade"].Partitions[0]; !ok || p.Leader != 1 {
			return errors.New("node 1 does not yet lead what it alone holds")
		}
		if p := described.Topics["old"].Partitions[0]; p.Leader != -1 {
			t.Fatalf("a replica leads before the others have been heard: %+v", p)
		}
		return nil
	})
}

// stray returns the folder in which node 1 has kept a topic's record.
func (d *drill) stray(t *testing.T, name string) string {
	t.Helper()
	segments, err := filepath.Glob(filepath.Join(d.Node(1).DataDir(), name+"-0.*-stray", "*.log"))
	check(t, err)
	for _, segment := range segments {
		if info, err := os.Stat(segment); err == nil && info.Size() > 0 {
			return filepath.Dir(segment)
		}
	}
	t.Fatalf("the log of %s was not kept", name)
	return ""
}

// adopt gives a kept log to a new topic.
func (d *drill) adopt(t *testing.T, name string) {
	t.Helper()
	kept, folder := d.stray(t, name), filepath.Join(d.Node(1).DataDir(), name+"-0")
	segments, err := filepath.Glob(filepath.Join(kept, "*.log"))
	check(t, err)
	if dump := d.do(t, operation(t, "dump-log", "orders-0.*-stray/*.log", strings.Join(segments, " "))); !strings.Contains(dump, "lastOffset: 0 ") {
		t.Errorf("the dump shows no offset:\n%s", dump)
	}
	d.create(t, name, 1)
	label := filepath.Join(folder, "partition.metadata")
	eventually(t, func(context.Context) error { _, err := os.Stat(label); return err })
	check(t, d.Node(1).Stop(patient(t)))
	check(t, os.Rename(label, filepath.Join(kept, "partition.metadata")))
	check(t, os.RemoveAll(folder))
	check(t, os.Rename(kept, folder))
	// Without the mark of a clean stop, the broker checks the log and starts a new epoch.
	check(t, os.Remove(filepath.Join(d.Node(1).DataDir(), "clean-shutdown")))
	d.heal(t)
}
