package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// stayCalm fails if any registration, topic or partition state is written while the cores are saturated.
func (s *site) stayCalm(ctx context.Context) error {
	address := s.Nodes[0].ControllerAddress
	if s.Etcd != nil {
		address = s.Etcd.Address
	}
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{address}, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	defer etcd.Close()
	ctx, cancel := context.WithTimeout(ctx, s.duration+patience)
	defer cancel()
	before, err := etcd.Get(ctx, "/sazava/brokers/", clientv3.WithPrefix())
	if err != nil {
		return err
	}

	busy, stop := context.WithTimeout(ctx, s.duration)
	defer stop()
	saturate(busy)

	after, err := etcd.Get(ctx, "/sazava/brokers/", clientv3.WithPrefix())
	if err != nil {
		return err
	}
	if len(before.Kvs) < nodes || len(after.Kvs) != len(before.Kvs) {
		err = fmt.Errorf("%d keys became %d", len(before.Kvs), len(after.Kvs))
	}
	for _, kv := range after.Kvs {
		if kv.ModRevision > before.Header.Revision {
			err = errors.Join(err, fmt.Errorf("%s became %s", kv.Key, kv.Value))
		}
	}
	if err == nil {
		log.Printf("no registration, leader or ISR changed in %s; etcd held %d elections", s.duration, after.Header.RaftTerm-before.Header.RaftTerm)
	}
	grace, cancelGrace := context.WithTimeout(ctx, time.Minute)
	defer cancelGrace()
	return errors.Join(err, s.load.AwaitProgress(grace))
}

// saturate runs a busy thread for each core, until ctx ends.
func saturate(ctx context.Context) {
	loops := runtime.NumCPU()
	// The clients keep threads of their own.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + loops))
	var running sync.WaitGroup
	for range loops {
		running.Go(func() {
			for ctx.Err() == nil {
			}
		})
	}
	running.Wait()
}
