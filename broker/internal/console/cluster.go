package console

import (
	"context"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/checkup"
	"sazava/internal/extension"
	"sazava/internal/metadata"
)

type clusterView struct {
	At       int64             `json:"at"`
	ID       string            `json:"id"`
	Brokers  []*brokerRow      `json:"brokers"`
	Topics   []topicRow        `json:"topics"`
	Troubles []checkup.Trouble `json:"troubles"`
	// Whole is set if Brokers has even those that are down and hold nothing.
	Whole bool `json:"whole"`
}

type brokerRow struct {
	ID int32 `json:"id"`
	// Up means that the broker has just answered.
	Up bool `json:"up"`
	// Address is "" for a broker that is not registered.
	Address    string `json:"address"`
	Rack       string `json:"rack"`
	Controller bool   `json:"controller"`
	Leaders    int    `json:"leaders"`
	Replicas   int    `json:"replicas"`
	Stored     int64  `json:"stored"`
	Free       int64  `json:"free"`
}

type topicRow struct {
	Name            string `json:"name"`
	Internal        bool   `json:"internal"`
	Partitions      int    `json:"partitions"`
	Replicas        int    `json:"replicas"`
	UnderReplicated int    `json:"underReplicated"`
	Offline         int    `json:"offline"`
	// Written sums the high watermarks, and Records takes the log starts from that.
	Written int64 `json:"written"`
	Records int64 `json:"records"`
	Size    int64 `json:"size"`
}

func (s *session) cluster(ctx context.Context, _ url.Values) (clusterView, error) {
	cluster, err := checkup.Metadata(ctx, s.admin.Metadata)
	if err != nil {
		return clusterView{}, err
	}
	found := checkup.Run(ctx, s.client, cluster.Brokers)
	cluster.Topics = found.Correct(cluster.Topics)
	var partitions []kadm.PartitionDetail
	cluster.Topics.EachPartition(func(p kadm.PartitionDetail) { partitions = append(partitions, p) })
	logs := s.logs(ctx, partitions, nil, slices.DeleteFunc(cluster.Brokers.NodeIDs(), found.IsSilent))
	known, err := extension.Ask(ctx, s.client.SeedBrokers()[0], extension.Question{}) // It takes a right to the cluster.
	v := clusterView{
		At: logs.at.UnixMilli(), ID: cluster.Cluster, Brokers: brokerRows(cluster, known.Brokers, logs.dirs), Whole: err == nil, Topics: []topicRow{}, Troubles: found.Troubles,
	}
	for _, b := range v.Brokers {
		b.Up = b.Address != "" && !found.IsSilent(b.ID)
	}
	for _, topic := range cluster.Topics.Sorted() {
		v.Topics = append(v.Topics, logs.summarize(topic))
	}
	return v, nil
}

func brokerRows(cluster kadm.Metadata, known []extension.Broker, dirs kadm.DescribedAllLogDirs) []*brokerRow {
	byID := map[int32]*brokerRow{}
	row := func(id int32) *brokerRow {
		if byID[id] == nil {
			byID[id] = &brokerRow{ID: id, Controller: id == cluster.Controller, Stored: unknown, Free: unknown}
		}
		return byID[id]
	}
	for _, b := range known {
		row(b.ID)
	}
	for _, b := range cluster.Brokers {
		r := row(b.NodeID)
		r.Address = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
		if b.Rack != nil {
			r.Rack = *b.Rack
		}
		for _, dir := range dirs[b.NodeID] {
			// Directories may share a file system, so their free space does not add up.
			r.Stored = max(r.Stored, 0) + dir.Size()
			if r.Free == unknown || dir.UsableBytes < r.Free {
				r.Free = dir.UsableBytes
			}
		}
	}
	cluster.Topics.EachPartition(func(p kadm.PartitionDetail) {
		for _, id := range p.Replicas {
			if row(id).Replicas++; id == p.Leader {
				row(id).Leaders++
			}
		}
	})
	return slices.SortedFunc(maps.Values(byID), func(a, b *brokerRow) int { return int(a.ID - b.ID) })
}

// logs is how far some partitions go, and what they take on disk.
type logs struct {
	at           time.Time
	starts, ends offsets
	// dirs is empty for a user who may not describe the cluster.
	dirs kadm.DescribedAllLogDirs
}

// logs asks brokers for the sizes of the partitions in sized, or of all if that is nil.
func (s *session) logs(ctx context.Context, partitions []kadm.PartitionDetail, sized kadm.TopicsSet, brokers []int32) logs {
	l := logs{starts: s.offsets(ctx, partitions, logStart()), at: time.Now(), dirs: kadm.DescribedAllLogDirs{}}
	l.ends = s.offsets(ctx, partitions, highWatermark())
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	described := make([]kadm.DescribedLogDirs, len(brokers))
	var asking sync.WaitGroup
	for i, id := range brokers {
		asking.Go(func() { described[i], _ = s.admin.DescribeBrokerLogDirs(ctx, id, sized) }) // what is missing shows as unknown
	}
	asking.Wait()
	for i, id := range brokers {
		l.dirs[id] = described[i]
	}
	return l
}

func (l logs) sizeOf(p kadm.PartitionDetail) int64 {
	for _, dir := range l.dirs[p.Leader] {
		if stored, ok := dir.Topics.Lookup(p.Topic, p.Partition); ok {
			return stored.Size
		}
	}
	return unknown
}

func (l logs) summarize(topic kadm.TopicDetail) topicRow {
	row := topicRow{Name: topic.Topic, Internal: topic.IsInternal, Partitions: len(topic.Partitions)}
	var deleted int64
	for _, p := range topic.Partitions {
		row.Replicas = max(row.Replicas, len(p.Replicas))
		if p.Leader == metadata.NoLeader {
			row.Offline++
		} else if len(p.ISR) < len(p.Replicas) {
			row.UnderReplicated++
		}
		deleted, row.Written, row.Size = sum(deleted, l.starts.of(p)), sum(row.Written, l.ends.of(p)), sum(row.Size, l.sizeOf(p))
	}
	row.Records = row.Written - deleted
	if row.Written == unknown || deleted == unknown {
		row.Records = unknown
	}
	return row
}

func sum(a, b int64) int64 {
	if a == unknown || b == unknown {
		return unknown
	}
	return a + b
}
