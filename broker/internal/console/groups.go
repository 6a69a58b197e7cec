package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/broker/internal/console/diagnosis"
	"sazava/internal/metadata"
	"sazava/internal/streamsadmin"
)

// rowsListed is also what the page's tables show at a time.
const rowsListed = 500

// pageOf returns the rows from the query's from on.
func pageOf[Row any](rows []Row, query url.Values) []Row {
	from, _ := strconv.Atoi(query.Get("from")) // Anything else is the first page.
	rows = rows[min(max(from, 0), len(rows)):]
	return rows[:min(len(rows), rowsListed)]
}

type groupsView struct {
	At     int64      `json:"at"`
	Groups []groupRow `json:"groups"`
	// Matching counts the groups that match the query, listed or not.
	Matching int      `json:"matching"`
	Notes    []string `json:"notes"`
}

type groupRow struct {
	Name    string   `json:"name"`
	State   string   `json:"state"`
	Members int      `json:"members"`
	Topics  []string `json:"topics"`
	Lag     int64    `json:"lag"`
	// Uncounted is how many partitions Lag leaves out.
	Uncounted int               `json:"uncounted"`
	Finding   diagnosis.Finding `json:"finding"`
}

type groupView struct {
	diagnosis.Observation
	Protocol    string              `json:"protocol"`
	Assignor    string              `json:"assignor"`
	Coordinator int32               `json:"coordinator"`
	Lag         int64               `json:"lag"`
	Uncounted   int                 `json:"uncounted"`
	Samples     []diagnosis.Sample  `json:"samples"`
	Findings    []diagnosis.Finding `json:"findings"`
}

// listGroups may return some groups with an error, if a broker does not answer.
func (s *session) listGroups(ctx context.Context) (kadm.ListedGroups, error) {
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	return s.admin.ListGroups(ctx)
}

func (s *session) groups(ctx context.Context, query url.Values) (groupsView, error) {
	v := groupsView{At: time.Now().UnixMilli(), Groups: []groupRow{}, Notes: []string{}}
	all, err := s.listGroups(ctx)
	if err != nil && len(all) == 0 {
		return v, err
	} else if err != nil {
		v.Notes = append(v.Notes, fmt.Sprintf("Some groups are missing: %s.", plainly(err)))
	}
	wanted := strings.ToLower(query.Get("filter"))
	listed := slices.DeleteFunc(all.Sorted(), func(g kadm.ListedGroup) bool { return !strings.Contains(strings.ToLower(g.Group), wanted) })
	v.Matching, listed = len(listed), pageOf(listed, query)
	groups, err := s.observe(ctx, listed)
	if err != nil {
		return v, err
	}
	for _, g := range groups {
		row := groupRow{Name: g.Group, State: g.seen.State, Members: len(g.seen.Members), Topics: []string{}, Lag: g.seen.Lag(), Uncounted: g.seen.Uncounted()}
		for _, p := range g.seen.Partitions {
			row.Topics = append(row.Topics, p.Topic)
		}
		row.Topics = slices.Compact(row.Topics)
		if g.err == nil {
			row.Finding = s.watches.glance(g.Group, g.seen)
		} else {
			row.Lag, row.Finding = unknown, diagnosis.Finding{Severity: diagnosis.Warning, Title: "Cannot be described", Detail: plainly(g.err)}
		}
		v.Groups = append(v.Groups, row)
	}
	return v, nil
}

// findGroup comes before any other question about a group: looking for the coordinator of one that is not listed could create the offsets topic.
func (s *session) findGroup(ctx context.Context, name string) (kadm.ListedGroup, error) {
	all, err := s.listGroups(ctx)
	if listed, ok := all[name]; ok {
		return listed, nil
	}
	return kadm.ListedGroup{}, cmp.Or(err, refuse(http.StatusNotFound, "there is no group %q that you may see", name))
}

func (s *session) group(ctx context.Context, query url.Values) (groupView, error) {
	name := query.Get("name")
	listed, err := s.findGroup(ctx, name)
	if err != nil {
		return groupView{}, err
	}
	groups, err := s.observe(ctx, []kadm.ListedGroup{listed})
	if err != nil {
		return groupView{}, err
	}
	g := groups[0]
	if g.err != nil {
		return groupView{}, g.err
	}
	v := groupView{Observation: g.seen, Protocol: g.GroupType, Assignor: g.assignor, Coordinator: g.Coordinator, Lag: g.seen.Lag(), Uncounted: g.seen.Uncounted()}
	v.Samples, v.Findings = s.watches.study(name, g.seen)
	return v, nil
}

// A group gathers what several requests say of it.
type group struct {
	kadm.ListedGroup
	assignor  string
	owners    map[metadata.TopicPartition]string
	committed offsets
	shareLags map[metadata.TopicPartition]*int64
	// internal has the topics that the broker creates for a streams group.
	internal []string
	seen     diagnosis.Observation
	err      error
}

var errNoAnswer = errors.New("the group's coordinator did not answer")

// observe asks for the logs' ends last, so that no commit seems to lie beyond one.
func (s *session) observe(ctx context.Context, listed []kadm.ListedGroup) ([]*group, error) {
	if len(listed) == 0 {
		return nil, nil
	}
	groups := s.describeGroups(ctx, listed)
	cluster, err := s.admin.Metadata(ctx)
	if err != nil {
		return nil, err
	}
	wanted := map[metadata.TopicPartition]kadm.PartitionDetail{}
	for _, g := range groups {
		for _, tp := range g.partitions(cluster.Topics) {
			if p, ok := cluster.Topics[tp.Topic].Partitions[tp.Partition]; ok {
				wanted[tp] = p
			}
		}
	}
	partitions := slices.Collect(maps.Values(wanted))
	starts, stable, ends := s.offsets(ctx, partitions, logStart()), s.offsets(ctx, partitions, lastStable()), s.offsets(ctx, partitions, highWatermark())
	for _, g := range groups {
		g.seen.At, g.seen.MissingTopics = time.Now(), g.missingTopics(cluster.Topics)
		for _, tp := range g.partitions(cluster.Topics) {
			if p, ok := wanted[tp]; ok {
				g.seen.Partitions = append(g.seen.Partitions, diagnosis.Partition{
					Topic: p.Topic, Partition: p.Partition, Owner: g.owners[tp], Offline: p.Leader == metadata.NoLeader,
					Committed: g.committed.of(p), ShareLag: g.shareLags[tp], Start: starts.of(p), Stable: stable.of(p), End: ends.of(p),
				})
			}
		}
	}
	s.addHistories(ctx, groups)
	s.addLastContents(ctx, groups, cluster.Topics)
	return groups, nil
}

// describeGroups leaves each failure with its group.
func (s *session) describeGroups(ctx context.Context, listed []kadm.ListedGroup) (groups []*group) {
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	byName := map[string]*group{}
	var classic, modern, streams []string
	for _, l := range listed {
		g := &group{ListedGroup: l, owners: map[metadata.TopicPartition]string{}, committed: offsets{}, err: errNoAnswer}
		g.seen = diagnosis.Observation{State: l.State, Members: []diagnosis.Member{}, Partitions: []diagnosis.Partition{}}
		groups, byName[l.Group] = append(groups, g), g
		switch l.GroupType {
		case "consumer":
			modern = append(modern, l.Group)
		case streamsadmin.Type:
			streams = append(streams, l.Group)
		case shareType:
			g.seen.Shared = true
		default:
			classic = append(classic, l.Group)
		}
	}
	s.describeShareGroups(ctx, byName)
	if len(classic) > 0 { // none would mean all
		described, _ := s.admin.DescribeGroups(ctx, classic...)
		for name, d := range described {
			byName[name].takeClassic(d)
		}
	}
	if len(modern) > 0 {
		described, _ := s.admin.DescribeConsumerGroups(ctx, modern...)
		for name, d := range described {
			byName[name].takeModern(d)
		}
	}
	for _, name := range streams {
		s.describeStreams(ctx, byName[name])
	}
	for name, fetched := range s.admin.FetchManyOffsets(ctx, slices.Concat(classic, modern, streams)...) {
		g := byName[name]
		g.err = cmp.Or(g.err, fetched.Err)
		fetched.Fetched.Each(func(o kadm.OffsetResponse) {
			if o.Err == nil && o.At >= 0 {
				g.committed[metadata.TopicPartition{Topic: o.Topic, Partition: o.Partition}] = o.At
			}
		})
	}
	return groups
}

func (g *group) takeClassic(d kadm.DescribedGroup) {
	g.seen.State, g.assignor, g.err = d.State, d.Protocol, d.Err
	for _, m := range d.Members {
		var topics []string
		var assigned kadm.TopicsSet
		if join, ok := m.Join.AsConsumer(); ok {
			topics = join.Topics
		}
		if assignment, ok := m.Assigned.AsConsumer(); ok {
			for _, t := range assignment.Topics {
				assigned.Add(t.Topic, t.Partitions...)
			}
		}
		g.addMember(diagnosis.Member{ID: m.MemberID, Client: m.ClientID, Host: m.ClientHost, Topics: topics}, m.InstanceID, assigned, assigned)
	}
}

func (g *group) takeModern(d kadm.DescribedConsumerGroup) {
	g.seen.State, g.seen.Epoch, g.assignor, g.err = d.State, d.Epoch, d.AssignorName, d.Err
	for _, m := range d.Members {
		g.addMember(diagnosis.Member{ID: m.MemberID, Client: m.ClientID, Host: m.ClientHost, Topics: m.SubscribedTopics}, m.InstanceID, m.Assignment, m.TargetAssignment)
	}
}

func (g *group) addMember(m diagnosis.Member, instance *string, assigned, target kadm.TopicsSet) {
	if instance != nil {
		m.Instance = *instance
	}
	m.Host, m.Topics = strings.TrimPrefix(m.Host, "/"), append([]string{}, m.Topics...)
	slices.Sort(m.Topics)
	assigned.Each(func(topic string, partition int32) {
		g.owners[metadata.TopicPartition{Topic: topic, Partition: partition}] = m.ID
		if m.Assigned++; !target.Lookup(topic, partition) {
			m.Revoking++
		}
	})
	g.seen.Members = append(g.seen.Members, m)
}

// partitions returns, in order, all those of the topics that the group owns or has committed in.
func (g *group) partitions(existing kadm.TopicDetails) (all []metadata.TopicPartition) {
	topics := map[string]bool{}
	for _, tp := range slices.AppendSeq(slices.Collect(maps.Keys(g.owners)), maps.Keys(g.committed)) {
		topics[tp.Topic] = true
	}
	for topic := range topics {
		for index := range existing[topic].Partitions {
			all = append(all, metadata.TopicPartition{Topic: topic, Partition: index})
		}
	}
	slices.SortFunc(all, metadata.TopicPartition.Compare)
	return all
}

func (g *group) missingTopics(existing kadm.TopicDetails) (missing []string) {
	for _, m := range g.seen.Members {
		missing = append(missing, slices.DeleteFunc(slices.Clone(m.Topics), existing.Has)...)
	}
	missing = slices.DeleteFunc(missing, func(topic string) bool { return slices.Contains(g.internal, topic) })
	slices.Sort(missing)
	return slices.Compact(missing)
}
