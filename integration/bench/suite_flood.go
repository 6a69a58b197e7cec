package main

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"sync"
	"time"
)

const (
	floodPeak = "peak resident memory, MiB"
	floodTime = 20 * time.Second
	// floodPatience is a client's default request.timeout.ms.
	floodPatience = 30 * time.Second
)

// flood has every kind of bad client at once, beside one that must be served all the while.
func flood(ctx context.Context, s *subject) error {
	target, err := s.createTopic(ctx, "target", 1)
	if err == nil {
		err = fill(ctx, target, largeShape(), 64)
	}
	if err != nil {
		return err
	}
	quiet, err := s.createTopic(ctx, "quiet", 1)
	if err != nil {
		return err
	}
	all := abuses(target)
	flooding, stop := context.WithTimeout(ctx, floodTime)
	var abusers sync.WaitGroup
	connections := 0
	for _, a := range all {
		for i := 0; i < a.connections && s.wantLoad.MatchString(a.name); i++ {
			connections++
			abusers.Go(func() { a.repeat(flooding, target.leaders[0]) })
		}
	}
	if s.profiles != "" {
		abusers.Go(func() {
			time.Sleep(floodTime / 2)
			url := fmt.Sprintf("http://%s/debug/pprof/heap", s.cluster.Nodes[0].Setting("http.listener"))
			if err := download(ctx, url, filepath.Join(s.profiles, "flood.heap")); err != nil {
				log.Print(err)
			}
		})
	}
	served, worst, err := behave(ctx, flooding, quiet)
	stop()
	abusers.Wait()
	if err != nil {
		return fmt.Errorf("the well-behaved client, after %d records: %w", served, err)
	}
	log.Printf("  %d bad connections", connections)
	s.record(floodPeak, s.peakMiB())
	s.record("the well-behaved client, records delivered", float64(served))
	s.record("the well-behaved client, worst latency, ms", milliseconds(worst))
	return nil
}

// behave connects anew, looks its topic up and times a compressed batch to a consumer, until flooding ends.
func behave(ctx, flooding context.Context, t topic) (served int, worst time.Duration, err error) {
	of := shape{records: 160, valueBytes: 100, compressed: true}
	batch := plainBatch(of)
	deliver := func() error {
		ctx, cancel := context.WithTimeout(ctx, floodPatience)
		defer cancel()
		if _, _, err := describe(ctx, t.leaders[0], t.name); err != nil {
			return err
		}
		if err := writeTo(ctx, t.leaders[0], produceRequest(t.name, batch, 0), func(int32) {}); err != nil {
			return err
		}
		reader, err := dial(ctx, t.leaders[0])
		if err != nil {
			return err
		}
		defer reader.close()
		if err := reader.send(fetchRequest(t.name, 0, int64(1+served))); err != nil {
			return err
		}
		next, _, err := receiveFetch(reader)
		if want := int64(1 + served + of.records); err == nil && next != want {
			return fmt.Errorf("read up to offset %d, and wrote up to %d", next, want)
		}
		return err
	}
	for ; flooding.Err() == nil; served += of.records {
		began := time.Now()
		if err := deliver(); err != nil {
			return served, worst, err
		}
		worst = max(worst, time.Since(began))
		time.Sleep(retryPause)
	}
	return served, worst, nil
}
