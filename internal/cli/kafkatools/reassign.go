package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/balance"
	"sazava/internal/cli/client"
)

// anyDir in a plan leaves the choice of a log directory to the broker.
const anyDir = "any"

type (
	assignments = map[client.Partition][]int32

	reassignTool struct {
		*run
		topicsPath, brokers         string
		throttle, dirThrottle, wait int64
		// targets and dirs are what the plan's file says.
		targets assignments
		dirs    map[replica]string
	}
)

func reassignPartitions(ctx context.Context, r *run) error {
	t := reassignTool{run: r}
	properties := r.connection()
	r.Bool("generate", false, "propose a plan")
	r.Bool("execute", false, "begin the moves of a plan")
	r.Bool("verify", false, "say how far a plan has come, and remove the throttles once nothing moves")
	r.Bool("cancel", false, "cancel the moves of a plan")
	r.Bool("list", false, "list the moves that are under way")
	path := r.String("reassignment-json-file", "", "the plan, a `file` such as "+`{"partitions":[{"topic":"a","partition":0,"replicas":[1,2]}]}`)
	r.StringVar(&t.topicsPath, "topics-to-move-json-file", "", "a `file` such as "+`{"topics":[{"topic":"a"}]}`)
	r.StringVar(&t.brokers, "broker-list", "", "the brokers that are to hold those topics, as `1,2,3`")
	r.Bool("disable-rack-aware", false, "plan without regard to racks")
	r.Int64Var(&t.throttle, "throttle", -1, "the `bytes` a second that may move between brokers")
	r.Int64Var(&t.dirThrottle, "replica-alter-log-dirs-throttle", -1, "the `bytes` a second that may move between directories")
	r.Int64Var(&t.wait, "timeout", 10_000, "how long a move between directories may take to begin, in `ms`")
	r.Bool("additional", false, "execute although other partitions move")
	r.Bool("preserve-throttles", false, "leave the throttles as they are")
	r.Bool("disallow-replication-factor-change", false, "refuse a plan that changes a number of replicas")
	if err := r.parse("Move partitions between brokers and log directories."); err != nil {
		return err
	}
	action, err := r.oneOf("action", "generate", "execute", "verify", "cancel", "list")
	if err := cmp.Or(err, t.check()); err != nil {
		return err
	}
	if action != "generate" && action != "list" {
		if err := cmp.Or(r.required("reassignment-json-file"), t.readPlan(*path)); err != nil {
			return err
		}
	}
	return r.admin(ctx, properties, map[string]func(context.Context, *client.Client) error{
		"generate": t.generate, "execute": t.execute, "verify": t.verify, "cancel": t.cancel, "list": t.list,
	}[action])
}

func (t *reassignTool) check() error {
	err := cmp.Or(t.needs("generate", "topics-to-move-json-file"), t.needs("generate", "broker-list"), t.needs("timeout", "execute", "cancel"),
		t.needs("preserve-throttles", "verify", "cancel"), t.needs("reassignment-json-file", "execute", "verify", "cancel"))
	for _, flag := range []string{"topics-to-move-json-file", "broker-list", "disable-rack-aware"} {
		err = cmp.Or(err, t.needs(flag, "generate"))
	}
	for _, flag := range []string{"throttle", "replica-alter-log-dirs-throttle", "additional", "disallow-replication-factor-change"} {
		err = cmp.Or(err, t.needs(flag, "execute"))
	}
	return err
}

func (t *reassignTool) readPlan(path string) error {
	entries, err := readPartitions(path)
	t.targets, t.dirs = assignments{}, map[replica]string{}
	for p, entry := range entries {
		switch {
		case len(entry.Replicas) == 0 || len(distinct(entry.Replicas)) < len(entry.Replicas):
			return fmt.Errorf(`%s: %v needs "replicas" that name each broker once`, path, p)
		case entry.LogDirs != nil && len(entry.LogDirs) != len(entry.Replicas):
			return fmt.Errorf(`%s: %v needs as many "log_dirs" as "replicas"`, path, p)
		}
		t.targets[p] = entry.Replicas
		for i, dir := range entry.LogDirs {
			if dir != anyDir {
				t.dirs[replica{p, entry.Replicas[i]}] = dir
			}
		}
	}
	return err
}

func distinct[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

func brokersIn(a assignments) []int32 {
	return distinct(slices.Concat(slices.Collect(maps.Values(a))...))
}

func topicsIn(a assignments) (topics []string) {
	for p := range a {
		topics = append(topics, p.Topic)
	}
	return distinct(topics)
}

func assignmentsOf(topics kadm.TopicDetails) assignments {
	all := assignments{}
	topics.EachPartition(func(p kadm.PartitionDetail) { all[client.Partition{Topic: p.Topic, Index: p.Partition}] = p.Replicas })
	return all
}

func planText(a assignments, places map[replica]place) string {
	file := partitionsFile{Version: 1, Partitions: []partitionEntry{}}
	for _, p := range client.SortedPartitions(a) {
		entry := partitionEntry{Topic: p.Topic, Index: &p.Index, Replicas: a[p]}
		for _, id := range a[p] {
			entry.LogDirs = append(entry.LogDirs, cmp.Or(places[replica{p, id}].current, anyDir))
		}
		file.Partitions = append(file.Partitions, entry)
	}
	return compactJSON(file)
}

// generate moves as few replicas as it can, where Kafka's tool places all anew at random.
func (t *reassignTool) generate(ctx context.Context, c *client.Client) error {
	var file struct{ Topics []struct{ Topic string } }
	ids, err := parseIDs(t.brokers, ",")
	if err := cmp.Or(err, client.ReadJSON(t.topicsPath, &file)); err != nil {
		return err
	}
	var names []string
	for _, entry := range file.Topics {
		names = append(names, entry.Topic)
	}
	if len(names) == 0 || len(distinct(names)) < len(names) || len(distinct(ids)) < len(ids) {
		return fmt.Errorf(`%s must list some "topics", and no topic or broker may be named twice`, t.topicsPath)
	}
	m, err := c.Metadata(ctx, names...)
	if err != nil {
		return err
	}
	brokers, err := t.usable(ids, m.Brokers)
	if err != nil {
		return err
	}
	current := assignmentsOf(m.Topics)
	var partitions []balance.Partition
	for _, p := range client.SortedPartitions(current) {
		partitions = append(partitions, balance.Partition{Topic: p.Topic, Index: p.Index, Replicas: current[p]})
	}
	moves, err := balance.Rebalance(brokers, partitions)
	if err != nil {
		return client.Explained(kerr.InvalidReplicationFactor, err.Error())
	}
	proposed := maps.Clone(current)
	for _, move := range moves {
		proposed[client.Partition{Topic: move.Topic, Index: move.Index}] = move.To
	}
	places, err := placesOf(ctx, c, current)
	if err == nil {
		t.printf("Current partition replica assignment\n%s\n\nProposed partition reassignment configuration\n%s\n", planText(current, places), planText(proposed, nil))
	}
	return err
}

func (t *reassignTool) usable(ids []int32, running kadm.BrokerDetails) (brokers []balance.Broker, err error) {
	withRack := 0
	for _, b := range running {
		if !slices.Contains(ids, b.NodeID) {
			continue
		}
		broker := balance.Broker{ID: b.NodeID}
		if b.Rack != nil && !t.Changed("disable-rack-aware") {
			broker.Rack = *b.Rack
			withRack++
		}
		brokers = append(brokers, broker)
	}
	if withRack > 0 && withRack < len(brokers) {
		return nil, errors.New("not all brokers have a rack: add --disable-rack-aware to plan without racks")
	}
	return brokers, checkBrokers(ids, running)
}

func (t *reassignTool) execute(ctx context.Context, c *client.Client) error {
	if len(t.targets) == 0 {
		return errors.New("the plan has no partitions")
	}
	moves, errMoves := c.Moves(ctx)
	m, err := c.Metadata(ctx, topicsIn(t.targets)...)
	if err := cmp.Or(errMoves, err, checkBrokers(brokersIn(t.targets), m.Brokers)); err != nil {
		return err
	}
	if len(moves) > 0 && !t.Changed("additional") {
		return errors.New("other partitions are moving: add --additional to go ahead, or to change the throttle")
	}
	all, current := assignmentsOf(m.Topics), assignments{}
	for p := range t.targets {
		if current[p] = all[p]; all[p] == nil {
			return client.Explained(kerr.UnknownTopicOrPartition, "Unable to find partition: "+p.String())
		}
	}
	places, err := placesOf(ctx, c, current)
	if err != nil {
		return err
	}
	t.printf("Current partition replica assignment\n\n%s\n\nSave this to use as the --reassignment-json-file option during rollback\n", planText(current, places))
	if err := t.setThrottles(ctx, c, m.Brokers, current, moves); err != nil {
		return err
	}
	if err := reassign(ctx, c, t.targets, !t.Changed("disallow-replication-factor-change")); err != nil {
		return err
	}
	t.printf("Successfully started partition reassignment%s for %s\n", plural(len(t.targets)), client.JoinPartitions(client.SortedPartitions(t.targets), ","))
	return t.moveToDirs(ctx, c, t.dirs)
}

func reassign(ctx context.Context, c *client.Client, targets assignments, mayResize bool) error {
	refused, err := c.Reassign(ctx, targets, mayResize)
	for _, p := range client.SortedPartitions(refused) {
		err = errors.Join(err, fmt.Errorf("%v: %w", p, refused[p]))
	}
	return err
}

func (t *reassignTool) list(ctx context.Context, c *client.Client) error {
	moves, err := c.Moves(ctx)
	if err != nil {
		return err
	}
	if len(moves) == 0 {
		t.printf("No partition reassignments found.\n")
		return nil
	}
	t.printf("Current partition reassignments:\n")
	for _, p := range client.SortedPartitions(moves) {
		t.printf("%v: replicas: %s.", p, client.JoinIDs(moves[p].Replicas))
		if adding := moves[p].AddingReplicas; len(adding) > 0 {
			t.printf(" adding: %s.", client.JoinIDs(adding))
		}
		if removing := moves[p].RemovingReplicas; len(removing) > 0 {
			t.printf(" removing: %s.", client.JoinIDs(removing))
		}
		t.printf("\n")
	}
	return nil
}

func (t *reassignTool) verify(ctx context.Context, c *client.Client) error {
	moves, errMoves := c.Moves(ctx)
	m, errTopics := c.Metadata(ctx)
	places, err := placesOf(ctx, c, t.targets)
	if err := cmp.Or(errMoves, errTopics, err); err != nil {
		return err
	}
	current := assignmentsOf(m.Topics)
	t.printf("Status of partition reassignment:\n")
	for _, p := range client.SortedPartitions(t.targets) {
		switch _, moving := moves[p]; {
		case moving:
			t.printf("Reassignment of partition %v is still in progress.\n", p)
		case slices.Equal(current[p], t.targets[p]):
			t.printf("Reassignment of partition %v is completed.\n", p)
		default:
			t.printf("There is no active reassignment of partition %v, but replica set is %s rather than %s.\n", p, client.JoinIDs(current[p]), client.JoinIDs(t.targets[p]))
		}
	}
	if copying := t.printDirMoves(places); copying || len(moves) > 0 {
		return nil
	}
	return t.clearThrottles(ctx, c)
}

func (t *reassignTool) cancel(ctx context.Context, c *client.Client) error {
	moves, err := c.Moves(ctx)
	if err != nil {
		return err
	}
	moving := assignments{}
	for p := range t.targets {
		if len(moves[p].AddingReplicas)+len(moves[p].RemovingReplicas) > 0 {
			moving[p] = nil
		}
	}
	if len(moving) == 0 {
		t.printf("None of the specified partition reassignments are active.\n")
	} else {
		if err := reassign(ctx, c, moving, true); err != nil {
			return err
		}
		t.printf("Successfully cancelled partition reassignment%s for: %s\n", plural(len(moving)), client.JoinPartitions(client.SortedPartitions(moving), ","))
	}
	if err := t.cancelDirMoves(ctx, c); err != nil {
		return err
	}
	return t.clearThrottles(ctx, c)
}
