package cli

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/checkup"
	"sazava/internal/cli/client"
	"sazava/internal/extension"
)

func (a *app) clusterCommand() *cobra.Command {
	return parent("cluster", "Show the brokers, and move partitions between them", a.clusterRebalance(), a.clusterDrain(),
		a.clusterCordon(true), a.clusterCordon(false), a.clusterVoters(), a.clusterMayStop(),
		a.clusterElect(), a.clusterConfig(), a.clusterDisks(),
		&cobra.Command{Use: "moves", Short: "List the partitions that are moving", Args: cobra.NoArgs, RunE: a.brief(listMovesUnderWay)},
		&cobra.Command{Use: "health", Short: "Say what is wrong and what to do; exit with 0 if nothing is", Args: cobra.NoArgs, RunE: a.brief(showHealth)},
		&cobra.Command{Use: "describe", Short: "Show the brokers, what they hold, and their troubles", Args: cobra.NoArgs, RunE: a.brief(describeCluster)},
		&cobra.Command{
			Use: "cancel", Short: "Cancel all moves and remove all throttles, whoever began them", Args: cobra.NoArgs, RunE: a.brief(cancelEverything),
		},
		&cobra.Command{
			Use: "forget BROKER", Short: "Unregister a broker that is drained and stopped", Args: cobra.ExactArgs(1), RunE: a.brief(forgetBroker),
		})
}

type clusterDetail struct {
	ID       string            `json:"id"`
	Level    int16             `json:"level,omitempty"`
	Moving   int               `json:"partitionsMoving"`
	Brokers  []brokerDetail    `json:"brokers"`
	Troubles []checkup.Trouble `json:"troubles"`
	moving   map[client.Partition]bool
}

type brokerDetail struct {
	ID       int32  `json:"id"`
	Up       bool   `json:"up"`
	Address  string `json:"address"`
	Rack     string `json:"rack"`
	Replicas int    `json:"replicas"`
	Leaders  int    `json:"leaders"`
	Bytes    int64  `json:"bytes"`
	Version  string `json:"version"`
	Cordoned bool   `json:"cordoned"`
}

// examine returns the cluster, and its topics as they stand for a client.
func (s *session) examine(ctx context.Context) (clusterDetail, kadm.TopicDetails, error) {
	m, err := checkup.Metadata(ctx, s.Metadata)
	if err != nil {
		return clusterDetail{}, nil, err
	}
	// Brokers that are dead or have no quorum must not keep the rest from being shown.
	ctx, cancel := context.WithTimeout(ctx, checkup.Patience)
	defer cancel()
	cluster := clusterDetail{ID: m.Cluster, moving: map[client.Partition]bool{}}
	var sizes map[client.Partition]map[int32]int64
	var asking sync.WaitGroup
	asking.Go(func() { sizes = s.sizes(ctx, nil) })
	asking.Go(func() {
		moves, _ := s.Moves(ctx) // like the sizes, these need a right to the cluster
		cluster.Moving = len(moves)
		for p := range moves {
			cluster.moving[p] = true
		}
	})
	asking.Go(func() { cluster.Level = s.level(ctx) })
	var known extension.Answer
	asking.Go(func() { known, _ = extension.Ask(ctx, s, extension.Question{}) })
	found := checkup.Run(ctx, s.Client.Client, m.Brokers)
	asking.Wait()
	m.Topics = found.Correct(m.Topics)
	cluster.Brokers, cluster.Troubles = brokersOf(m, known), found.Troubles
	for i, b := range cluster.Brokers {
		cluster.Brokers[i].Up = b.Up && !found.IsSilent(b.ID)
		for _, byBroker := range sizes {
			cluster.Brokers[i].Bytes += byBroker[b.ID]
		}
	}
	return cluster, m.Topics, nil
}

func describeCluster(ctx context.Context, s *session, _ []string) error {
	cluster, topics, err := s.examine(ctx)
	if err != nil {
		return err
	}
	return show(s, cluster, func() {
		s.sayf("Cluster %s has %s and %s moving.", cluster.ID, plural(len(topics), "topic"), plural(cluster.Moving, "partition"))
		if cluster.Level > 0 {
			s.sayf("It is at level %d.", cluster.Level)
		}
		s.sayf("")
		table(s, "BROKER ADDRESS RACK REPLICAS LEADERS SIZE VERSION", cluster.Brokers, func(b brokerDetail) []string {
			if !b.Up {
				return []string{number(b.ID), "(down)", "", number(b.Replicas), "", "", ""}
			}
			return []string{number(b.ID), b.Address, b.Rack, number(b.Replicas), number(b.Leaders), size(b.Bytes), b.Version}
		})
		s.sayTroubles(cluster)
	})
}

func (s *session) sayTroubles(cluster clusterDetail) {
	for _, b := range cluster.Brokers {
		if !b.Up && b.Address != "" {
			s.sayf("")
			s.sayf("Broker %d is still registered, but does not answer at %s.", b.ID, b.Address)
		}
		if b.Cordoned {
			s.sayf("")
			s.sayf("Broker %d takes no new replicas, until `sazava cluster uncordon %[1]d`.", b.ID)
		}
	}
	for _, t := range cluster.Troubles {
		var ids []string
		for _, id := range t.Brokers {
			ids = append(ids, number(id))
		}
		s.sayf("")
		s.sayf("%s: %s (%s), since %s, says broker %s",
			strings.ToUpper(string(t.Severity)), t.Name, t.Detail, t.Since.Local().Format(time.DateTime), strings.Join(ids, ", "))
		s.sayf("  %s %s", t.Meaning, t.Remedy)
	}
}

// brokersOf lists those that run, and those that are down and hold replicas or are still known.
func brokersOf(m kadm.Metadata, known extension.Answer) []brokerDetail {
	byID := map[int32]brokerDetail{}
	for _, b := range m.Brokers {
		byID[b.NodeID] = brokerDetail{ID: b.NodeID, Up: true, Address: net.JoinHostPort(b.Host, number(b.Port)), Rack: client.Text(b.Rack)}
	}
	for _, k := range known.Brokers {
		b := byID[k.ID]
		b.ID, b.Version, b.Cordoned = k.ID, k.Version, k.Cordoned
		byID[k.ID] = b
	}
	m.Topics.EachPartition(func(p kadm.PartitionDetail) {
		for _, id := range p.Replicas {
			b := byID[id]
			b.ID, b.Replicas = id, b.Replicas+1
			if p.Leader == id {
				b.Leaders++
			}
			byID[id] = b
		}
	})
	var brokers []brokerDetail
	for _, id := range client.SortedKeys(byID) {
		brokers = append(brokers, byID[id])
	}
	return brokers
}

// sizes gives the bytes of each replica, as far as the brokers tell. A nil set means all partitions.
func (s *session) sizes(ctx context.Context, of kadm.TopicsSet) map[client.Partition]map[int32]int64 {
	sizes := map[client.Partition]map[int32]int64{}
	directories, _ := s.Admin.DescribeAllLogDirs(ctx, of)
	directories.Each(func(directory kadm.DescribedLogDir) {
		directory.Topics.Each(func(replica kadm.DescribedLogDirPartition) {
			if replica.IsFuture {
				return
			}
			p := client.Partition{Topic: replica.Topic, Index: replica.Partition}
			if sizes[p] == nil {
				sizes[p] = map[int32]int64{}
			}
			sizes[p][replica.Broker] = max(0, replica.Size)
		})
	})
	return sizes
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func parseBroker(text string) (int32, error) {
	id, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%q is not a broker's id", text)
	}
	return int32(id), nil
}

func forgetBroker(ctx context.Context, s *session, args []string) error {
	id, err := parseBroker(args[0])
	if err != nil {
		return err
	}
	m, err := s.Metadata(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(brokersOf(m, extension.Answer{}), func(b brokerDetail) bool { return b.ID == id }) {
		return fmt.Errorf("broker %d still runs or holds replicas: drain it and stop it first", id)
	}
	if err := s.Unregister(ctx, id); err != nil {
		return err
	}
	return show(s, map[string]int32{"forgotten": id}, func() { s.sayf("Forgot broker %d.", id) })
}
