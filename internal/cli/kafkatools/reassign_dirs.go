package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/cli/client"
	"sazava/internal/wake"
)

type replica struct {
	partition client.Partition
	broker    int32
}

func (r replica) String() string { return fmt.Sprintf("%v-%d", r.partition, r.broker) }

func sortedReplicas(dirs map[replica]string) []replica {
	return slices.SortedFunc(maps.Keys(dirs), func(a, b replica) int {
		return cmp.Or(cmp.Compare(a.broker, b.broker), a.partition.Compare(b.partition))
	})
}

// A place is the directory that holds a replica, and the one to which it is being copied.
type place struct{ current, future string }

// placesOf asks those of the assignments' brokers that run.
func placesOf(ctx context.Context, c *client.Client, of assignments) (map[replica]place, error) {
	running, err := c.Admin.ListBrokers(ctx)
	if err != nil {
		return nil, err
	}
	places := map[replica]place{}
	for _, id := range brokersIn(of) {
		if !slices.Contains(running.NodeIDs(), id) {
			continue
		}
		dirs, err := c.Admin.DescribeBrokerLogDirs(ctx, id, client.SetOf(client.SortedPartitions(of)))
		if err != nil {
			return nil, err
		}
		dirs.EachPartition(func(log kadm.DescribedLogDirPartition) {
			r := replica{client.Partition{Topic: log.Topic, Index: log.Partition}, id}
			p := places[r]
			if log.IsFuture {
				p.future = log.Dir
			} else {
				p.current = log.Dir
			}
			places[r] = p
		})
	}
	return places, nil
}

func (t *reassignTool) moveToDirs(ctx context.Context, c *client.Client, dirs map[replica]string) error {
	deadline := time.Now().Add(time.Duration(t.wait) * time.Millisecond)
	for pending := sortedReplicas(dirs); len(pending) > 0; {
		var later []replica // A broker knows a new replica only some time after the controller.
		for _, r := range pending {
			results, err := c.Admin.AlterBrokerReplicaLogDirs(ctx, r.broker, kadm.AlterReplicaLogDirsReq{dirs[r]: client.SetOf([]client.Partition{r.partition})})
			switch err = cmp.Or(err, results[r.partition.Topic][r.partition.Index].Err); {
			case errors.Is(err, kerr.ReplicaNotAvailable):
				later = append(later, r)
			case err != nil:
				return fmt.Errorf("moving %v to another directory: %w", r, client.Explained(err, ""))
			default:
				t.printf("Successfully started moving log directory to %s for replica %v with broker %d \n", dirs[r], r.partition, r.broker)
			}
		}
		if pending = later; len(pending) > 0 && (time.Now().After(deadline) || wake.Sleep(ctx, reconnectPause) != nil) {
			return fmt.Errorf("the moves of %v to other directories did not begin in time", pending)
		}
	}
	return nil
}

// printDirMoves reports whether any is under way, or yet to begin.
func (t *reassignTool) printDirMoves(places map[replica]place) (unfinished bool) {
	var lines []string
	for _, r := range sortedReplicas(t.dirs) {
		at, target := places[r], t.dirs[r]
		unfinished = unfinished || at.current == "" || at.future != ""
		switch {
		case at.current == "":
			lines = append(lines, fmt.Sprintf("Partition %v is not found in any live log dir on broker %d. There is likely an offline log directory on the broker.", r.partition, r.broker))
		case at.future == target:
			lines = append(lines, fmt.Sprintf("Reassignment of replica %v is still in progress.", r))
		case at.future != "":
			lines = append(lines, fmt.Sprintf("Partition %v on broker %d is being moved to log dir %s instead of %s.", r.partition, r.broker, at.future, target))
		case at.current == target:
			lines = append(lines, fmt.Sprintf("Reassignment of replica %v completed successfully.", r))
		default:
			lines = append(lines, fmt.Sprintf("Partition %v on broker %d is not being moved from log dir %s to %s.", r.partition, r.broker, at.current, target))
		}
	}
	t.printf("%s\n", strings.Join(lines, "\n"))
	return unfinished
}

// cancelDirMoves sends each replica that is being copied back to where it is.
func (t *reassignTool) cancelDirMoves(ctx context.Context, c *client.Client) error {
	places, err := placesOf(ctx, c, t.targets)
	if err != nil {
		return err
	}
	back := map[replica]string{}
	for r := range t.dirs {
		if at := places[r]; at.current != "" && at.future != "" {
			back[r] = at.current
		}
	}
	if len(back) == 0 {
		t.printf("None of the specified partition moves are active.")
	}
	return t.moveToDirs(ctx, c, back)
}
