package replicaset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/internal/settings"
	"sazava/replication/partition"
	"sazava/storage"
	"sazava/storage/vfs"
)

// A rig is a Set's scheduler and store. Tasks run only when the test says, and
// no log can be opened, so that only the order of the work shows.
type rig struct {
	*Set
	stored []storage.StoredLog
	full   bool
	// owner, if set, has the folder of every other log.
	owner         *metadata.TopicPartition
	tasks, timers []func()
	did           []string
	// duringOpen runs once, in the next OpenLog.
	duringOpen func()
	// log, if set, is the one that opens after all.
	log Log
}

func newRig(t *testing.T) *rig {
	current, _, err := settings.FromMap(nil)
	if err != nil {
		t.Fatal(err)
	}
	r := new(rig)
	host := partition.Host{NodeID: 1, Scheduler: r, Propose: func(metadata.Proposal, func(metadata.Outcome)) {}, Logger: zerolog.Nop()}
	r.Set = New(host, r, func() *settings.Replication { return &current.Replication })
	return r
}

func (r *rig) Now() time.Time { return time.Unix(1, 0) }
func (r *rig) Go(work func()) { r.tasks = append(r.tasks, work) }

func (r *rig) AfterFunc(_ time.Duration, fire func()) partition.Timer {
	r.timers = append(r.timers, fire)
	return nil
}

func (r *rig) Stored() []storage.StoredLog                      { return r.stored }
func (r *rig) Expect(metadata.TopicPartition, metadata.TopicID) {}

func (r *rig) OpenLog(name metadata.TopicPartition, id metadata.TopicID, _ *settings.Topic) (Log, error) {
	r.did = append(r.did, fmt.Sprintf("open %s#%d", name, id[0]))
	if during := r.duringOpen; during != nil {
		r.duringOpen = nil
		during()
	}
	if r.owner != nil && *r.owner != name {
		return nil, &storage.NameTakenError{Newcomer: name, Owner: *r.owner}
	}
	if r.log != nil {
		return r.log, nil
	}
	if r.full {
		return nil, vfs.ErrDiskFull
	}
	return nil, vfs.ErrFailed
}

func (r *rig) DeleteLog(name metadata.TopicPartition) error {
	r.did = append(r.did, "delete "+name.String())
	return nil
}

func (r *rig) apply(topics ...*metadata.Topic) {
	r.Apply(metadatatest.With(new(metadata.Image), func(draft *metadata.Draft) {
		for _, topic := range topics {
			draft.SetTopic(topic.Name, topic)
		}
	}), 1)
}

// run does all tasks, and returns what they did.
func (r *rig) run() []string {
	for len(r.tasks) > 0 {
		work := r.tasks[0]
		r.tasks = r.tasks[1:]
		work()
	}
	did := r.did
	r.did = nil
	return did
}

func (r *rig) wantRun(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(r.run(), ", "); got != want {
		t.Fatalf("the store was asked to %q, want %q", got, want)
	}
}

func newTopic(name string, id byte, partitions int, replica int32) *metadata.Topic {
	topic := &metadata.Topic{Name: name, ID: metadata.TopicID{id}}
	for range partitions {
		topic.Partitions = append(topic.Partitions, &metadata.Partition{Replicas: []int32{replica}, ISR: []int32{replica}, Leader: replica})
	}
	return topic
}

func TestApplyLeavesTheDiskToTasks(t *testing.T) {
	r := newRig(t)
	r.stored = []storage.StoredLog{{TopicPartition: metadata.TopicPartition{Topic: "stray"}}}
	r.apply(newTopic("t", 1, 1, 1))
	done := r.Pending("t").Done
	if len(r.did) > 0 || done == nil {
		t.Fatalf("Apply did %q itself", r.did)
	}
	r.wantRun(t, "delete stray-0, open t-0#1")
	<-done
	if pending := r.PendingTopics(); len(pending) > 0 {
		t.Fatalf("%q are still pending", pending)
	}
}

func TestSmallTopicsAndWantedLogsOvertakeALargeTopic(t *testing.T) {
	r := newRig(t)
	big := newTopic("big", 1, 1000, 1)
	r.apply(big)
	r.apply(big, newTopic("small", 2, 1, 1))
	for i := range int32(10) {
		r.Hurry(metadata.TopicPartition{Topic: "big", Partition: 990 + i})
	}
	did := r.run()
	first := did[:runningPerTopicMax+11]
	if len(did) != 1001 || !slices.Contains(first, "open small-0#2") || !slices.Contains(first, "open big-999#1") {
		t.Fatalf("of %d tasks, the first were %q", len(did), first)
	}
}

func TestTasksAreBounded(t *testing.T) {
	r := newRig(t)
	var topics []*metadata.Topic
	for i := range byte(100) {
		topics = append(topics, newTopic(fmt.Sprint("t", i), i+1, 3, 1))
	}
	r.apply(topics...)
	if begun, all := len(r.tasks), len(r.run()); begun != runningMax || all != 300 {
		t.Fatalf("%d tasks began at once, and %d ran", begun, all)
	}
}

func TestALogThatIsTakenAwayBeforeItIsOpenedIsDeleted(t *testing.T) {
	r := newRig(t)
	r.apply(newTopic("t", 1, 1, 1))
	r.apply(newTopic("t", 1, 1, 2))
	r.wantRun(t, "delete t-0")
}

func TestAReplicaThatIsReplacedWhileItOpensStartsOver(t *testing.T) {
	for _, id := range []byte{1, 2} {
		r := newRig(t)
		r.apply(newTopic("t", 1, 1, 1))
		r.duringOpen = func() {
			r.apply()
			r.apply(newTopic("t", id, 1, 1))
		}
		r.wantRun(t, fmt.Sprint("open t-0#1, delete t-0, open t-0#", id))
		if p, err := r.ByName("t", 0); err != nil || p.TopicID[0] != id {
			t.Fatalf("got %v, %v, want the replica of topic %d", p, err, id)
		}
	}
}

func TestALogThatAFullDiskRefusedIsTriedAgain(t *testing.T) {
	r := newRig(t)
	r.full = true
	r.apply(newTopic("t", 1, 2, 1))
	r.wantRun(t, "open t-0#1, open t-1#1")
	if len(r.timers) != 1 || r.Pending("t").Done != nil {
		t.Fatalf("%d timers run, and %q are pending", len(r.timers), r.PendingTopics())
	}
	r.timers[0]()
	r.wantRun(t, "open t-0#1, open t-1#1")
}

func TestATakenFolderIsAwaitedOnlyIfItsOwnerIsGoing(t *testing.T) {
	for _, stays := range []bool{false, true} {
		r := newRig(t)
		r.owner = &metadata.TopicPartition{Topic: "t"}
		topics := []*metadata.Topic{newTopic("T", 2, 1, 1)}
		if stays {
			topics = append(topics, newTopic("t", 1, 1, 1))
		}
		r.apply(topics...)
		r.run()
		if _, err := r.ByName("T", 0); (err == nil) != stays || (len(r.timers) == 0) != stays {
			t.Errorf("the owner stays: %t; looking for the offline replica gave %v, and %d timers run", stays, err, len(r.timers))
		}
	}
}

func TestCloseLeavesWhatHasNotBegun(t *testing.T) {
	r := newRig(t)
	r.apply(newTopic("t", 1, 100, 1))
	done := r.Pending("t").Done
	r.Close()
	r.wantRun(t, "")
	<-done
}
