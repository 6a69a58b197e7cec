package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// checkInSync fails a load that ended on fewer replicas, since acks=all then waits for less.
func (s *subject) checkInSync(ctx context.Context, t topic) error {
	if len(s.cluster.Nodes) == 1 {
		return nil
	}
	_, inSync, err := describe(ctx, t.leaders[0], t.name)
	if err == nil && !inSync {
		err = fmt.Errorf("a replica of %s is out of sync after the load", t.name)
	}
	return err
}

// checkNeverShrank also finds a replica that came back before its load ended.
// Only Sazava's counter can be read without JMX.
func (s *subject) checkNeverShrank(ctx context.Context) error {
	const counter = "sazava_isr_shrinks_total"
	if s.kind != sazavaKind {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	for _, node := range s.cluster.Nodes {
		metrics, err := get(ctx, "http://"+node.Setting("http.listener")+"/metrics")
		if err != nil {
			return err
		}
		if !slices.Contains(strings.Split(string(metrics), "\n"), counter+" 0") {
			return fmt.Errorf("an ISR did not stay full: %s of node %d is not 0", counter, node.ID)
		}
	}
	return nil
}
