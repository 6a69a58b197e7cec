package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"

	"sazava/integration/internal/cluster"
)

// A drill follows docs/operate/operations.md, with the library behind etcdctl and etcdutl.
type drill struct {
	*site
	backup string
	// etcdPeer is the peer URL of an external etcd.
	etcdPeer string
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
			d.save(t)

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
	d := &drill{site: siteOf(t, c), backup: filepath.Join(t.TempDir(), "metadata.db"), acked: map[string][]*kgo.Record{}}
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

func (d *drill) save(t *testing.T) {
	t.Helper()
	if len(d.Nodes) == 1 {
		check(t, d.Node(1).Stop(patient(t)))
		database, err := os.ReadFile(filepath.Join(memberDir(d.Node(1)), "member", "snap", "db"))
		check(t, err)
		check(t, os.WriteFile(d.backup, database, 0o600))
		d.heal(t)
		return
	}
	address := d.Node(1).ControllerAddress
	if d.Etcd != nil {
		address = d.Etcd.Address
		members, err := etcdAt(t, address).MemberList(patient(t))
		check(t, err)
		d.etcdPeer = members.Members[0].PeerURLs[0]
	}
	_, err := snapshot.NewV3(zap.NewNop()).Save(patient(t), clientv3.Config{Endpoints: []string{address}, Logger: zap.NewNop()}, d.backup)
	check(t, err)
}

func (d *drill) restore(t *testing.T) {
	t.Helper()
	for _, n := range d.Nodes {
		check(t, n.Kill())
	}
	if d.Etcd != nil {
		check(t, d.Etcd.Kill())
	}
	d.restoreMembers(t)
	if d.Etcd != nil {
		check(t, d.Etcd.Start())
		d.nobodyLeadsAlone(t)
	}
	d.heal(t)
}

func (d *drill) restoreMembers(t *testing.T) {
	t.Helper()
	type member struct{ name, peer, dir string }
	var members []member
	switch {
	case d.Etcd != nil:
		members = []member{{"default", d.etcdPeer, filepath.Join(d.Etcd.Dir, "data")}}
	case len(d.Nodes) == 1:
		members = []member{{"node-1", "http://localhost:0", memberDir(d.Node(1))}}
	default:
		for _, n := range d.Voters() {
			members = append(members, member{fmt.Sprint("node-", n.ID), "http://" + n.ControllerAddress, memberDir(n)})
		}
	}
	var all []string
	for _, m := range members {
		all = append(all, m.name+"="+m.peer)
	}
	bump := time.Now().UnixMilli()
	for _, m := range members {
		check(t, os.RemoveAll(m.dir))
		check(t, snapshot.NewV3(zap.NewNop()).Restore(snapshot.RestoreConfig{
			SnapshotPath: d.backup, SkipHashCheck: len(d.Nodes) == 1, OutputDataDir: m.dir,
			Name: m.name, PeerURLs: []string{m.peer}, InitialCluster: strings.Join(all, ","),
			InitialClusterToken: fmt.Sprint(bump), RevisionBump: uint64(bump), MarkCompacted: true,
		}))
	}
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
