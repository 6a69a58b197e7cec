package replicaset

import (
	"errors"
	"testing"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/storage"
)

// A watchedLog tells when it is given a listener for syncs.
type watchedLog struct {
	*storage.Log
	listened func()
}

func (l watchedLog) OnSynced(func()) { l.listened() }

func TestAReplicaHearsOfSyncsBeforeItTakesWrites(t *testing.T) {
	server, _, err := settings.FromMap(nil)
	store, opening := storage.Open(storage.Options{
		Dirs: []string{t.TempDir()}, NodeID: 1, OpenFiles: 8, Settings: func() *settings.Storage { return &server.Storage },
	})
	if err := errors.Join(err, opening); err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	name, topic := metadata.TopicPartition{Topic: "t"}, newTopic("t", 1, 1, 1)
	binding := store.Bind("cluster", "store")
	log, err := store.OpenLog(name, topic.ID, server.Topic(nil))
	if err := errors.Join(binding, err); err != nil {
		t.Fatal(err)
	}
	r, inTime := newRig(t), false
	r.log = watchedLog{log, func() { inTime = r.unopened(name) != nil }}
	r.apply(topic)
	if r.run(); !inTime || r.unopened(name) != nil {
		t.Errorf("listened in time: %t; opened: %t", inTime, r.unopened(name) == nil)
	}
}
