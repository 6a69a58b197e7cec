package cli

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/cli/client"
)

type disk struct {
	Broker    int32  `json:"broker"`
	Directory string `json:"directory"`
	Replicas  int    `json:"replicas"`
	Bytes     int64  `json:"bytes"`
	// Free and Total are the volume's, or -1.
	Free  int64  `json:"free"`
	Total int64  `json:"total"`
	Error string `json:"error,omitempty"`
}

// listDisks shows what the brokers that answer have, and then fails for the others.
func listDisks(ctx context.Context, s *session, _ []string) error {
	described, err := s.Admin.DescribeAllLogDirs(ctx, nil)
	var disks []disk
	for _, dir := range described.Sorted() {
		d := disk{Broker: dir.Broker, Directory: dir.Dir, Bytes: dir.Size(), Free: dir.UsableBytes, Total: dir.TotalBytes}
		dir.Topics.Each(func(kadm.DescribedLogDirPartition) { d.Replicas++ })
		if dir.Err != nil {
			d.Error = dir.Err.Error()
		}
		disks = append(disks, d)
	}
	return errors.Join(err, list(s, "BROKER DIRECTORY REPLICAS SIZE FREE VOLUME ERROR", disks, func(d disk) []string {
		if d.Total < 0 {
			return []string{number(d.Broker), d.Directory, number(d.Replicas), size(d.Bytes), "", "", d.Error}
		}
		return []string{number(d.Broker), d.Directory, number(d.Replicas), size(d.Bytes), size(d.Free), size(d.Total), d.Error}
	}))
}

type moveUnderWay struct {
	client.Partition
	Replicas []int32 `json:"replicas"`
	Adding   []int32 `json:"adding"`
	Removing []int32 `json:"removing"`
}

func listMovesUnderWay(ctx context.Context, s *session, _ []string) error {
	moves, err := s.Moves(ctx)
	if err != nil {
		return err
	}
	var all []moveUnderWay
	for _, p := range client.SortedPartitions(moves) {
		all = append(all, moveUnderWay{p, moves[p].Replicas, append([]int32{}, moves[p].AddingReplicas...), append([]int32{}, moves[p].RemovingReplicas...)})
	}
	return list(s, "TOPIC PARTITION REPLICAS ADDING REMOVING", all, func(m moveUnderWay) []string {
		return []string{m.Topic, number(m.Index), client.JoinIDs(m.Replicas), client.JoinIDs(m.Adding), client.JoinIDs(m.Removing)}
	})
}
