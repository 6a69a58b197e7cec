package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"net/http"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/integration/chaos/internal/load"
	"sazava/integration/chaos/internal/rig"
	"sazava/integration/internal/cluster"
	"sazava/storage/tier/s3/s3test"
)

// serveStore returns the settings of brokers that use an object store in this process.
func (s *site) serveStore() ([]string, error) {
	host := "127.0.0.1"
	if s.network != nil {
		host = rig.RouterIP
	}
	socket, err := net.Listen("tcp", host+":0")
	if err != nil {
		return nil, err
	}
	s.store = new(s3test.Store)
	server, ended := &http.Server{Handler: s.store}, make(chan error, 1)
	go func() { ended <- server.Serve(socket) }()
	s.onClose(func() error {
		defer func() { <-ended }()
		return server.Close()
	})
	return append(cluster.StoreSettings("http://"+socket.Addr().String()),
		"remote.log.manager.task.interval.ms=500", "rsm.config.storage.s3.api.call.attempt.timeout=3000",
		// The smallest cache is soon full, so that its filling is not taken for a leak.
		"rsm.config.fetch.chunk.cache.size=4194304"), nil
}

// tieredTopics leaves out the bulk topic, whose files the flipped bits and the comparison of replicas need whole.
func (s *site) tieredTopics() []string {
	switch {
	case !s.tiering:
		return nil
	case s.roams():
		return []string{load.Inputs, load.Copies, roamingTopic}
	}
	return []string{load.Inputs, load.Copies}
}

func (s *site) startTiering(ctx context.Context) error {
	for _, topic := range s.tieredTopics() {
		if _, err := s.Command(ctx, "topic", "alter", topic, "-c", "remote.storage.enable=true", "-c", "segment.ms=8000", "-c", "local.retention.ms=2000"); err != nil {
			return err
		}
	}
	return nil
}

// awaitOffloading makes sure that the last reading from the start goes through the store.
func (s *site) awaitOffloading(ctx context.Context) error {
	if s.store == nil {
		return nil
	}
	log.Printf("the store has %d copies", len(s.store.Keys(".log")))
	return s.load.Ask(ctx, func(ctx context.Context, admin *kadm.Client) error {
		starts, err := admin.ListLocalLogStartOffsets(ctx, s.tieredTopics()...)
		starts.Each(func(start kadm.ListedOffset) {
			if start.Offset <= 0 {
				err = errors.Join(err, fmt.Errorf("nothing of %s-%d has left the disk", start.Topic, start.Partition))
			}
		})
		return err
	})
}

func (s *site) storeFaults() []fault {
	lacking := ""
	if s.store == nil {
		lacking = "-tiering"
	}
	outage := func(name string, faults ...s3test.Fault) fault {
		return fault{name: name, lacking: lacking, survivable: true, inject: func(strike) (func() error, error) {
			s.store.Obey(func(string, string) s3test.Fault { return faults[rand.IntN(len(faults))] })
			return func() error {
				s.store.Obey(nil)
				s.store.Release()
				return nil
			}, nil
		}}
	}
	return []fault{
		outage("store down", s3test.Fail),
		outage("store hangs", s3test.Hang),
		outage("store erratic", s3test.None, s3test.None, s3test.Throttle, s3test.LoseAnswer, s3test.Late, s3test.BreakOff),
	}
}
