package cluster

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	readyPoll  = 2 * time.Millisecond
	askTimeout = 5 * time.Second
)

// AwaitReady returns once every running broker lists all the running brokers
// and no others. It fails at once if a process has ended by itself.
func (c *Cluster) AwaitReady(ctx context.Context) error {
	running := slices.DeleteFunc(c.Brokers(), func(n *Node) bool { return !n.Running() })
	var want []int32
	for _, n := range running {
		want = append(want, n.ID)
	}
	began := time.Now()
	for _, n := range running {
		for {
			listed, err := n.listedBrokers(ctx)
			if slices.Equal(listed, want) {
				break
			}
			if err := c.Crashed(); err != nil {
				return err
			}
			select {
			// The error in a measured start-up time stays within a twentieth.
			case <-time.After(max(readyPoll, time.Since(began)/20)):
			case <-ctx.Done():
				return fmt.Errorf("node %d lists the brokers %v (%s), not %v: %w", n.ID, listed, fmt.Sprint(err), want, ctx.Err())
			}
		}
	}
	return c.Crashed()
}

// Crashed returns an error if a process has ended that nobody stopped or waited for.
func (c *Cluster) Crashed() error {
	for _, p := range c.processes() {
		if err := p.crash(); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) listedBrokers(ctx context.Context) ([]int32, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.Address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(askTimeout)); err != nil {
		return nil, err
	}
	request := &kmsg.MetadataRequest{Version: 1, Topics: []kmsg.MetadataRequestTopic{}}
	if _, err := conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, request, 1)); err != nil {
		return nil, err
	}
	var header struct{ Size, CorrelationID int32 }
	if err := binary.Read(conn, binary.BigEndian, &header); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(conn, int64(header.Size)-4))
	if err != nil {
		return nil, err
	}
	response := kmsg.MetadataResponse{Version: request.Version}
	if err := response.ReadFrom(body); err != nil {
		return nil, err
	}
	var ids []int32
	for _, broker := range response.Brokers {
		ids = append(ids, broker.NodeID)
	}
	slices.Sort(ids)
	return ids, nil
}
