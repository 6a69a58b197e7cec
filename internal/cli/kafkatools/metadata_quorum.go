package kafkatools

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

type replicaState = kmsg.DescribeQuorumResponseTopicPartitionReplicaState

func metadataQuorum(ctx context.Context, r *run) error {
	properties := r.connection()
	r.Bool("status", false, "describe: a summary")
	r.Bool("replication", false, "describe: how far each member has come")
	r.Bool("human-readable", false, "describe --replication: show ages")
	id := r.Int32("controller-id", -1, "remove-controller: its node `id`")
	directory := r.String("controller-directory-id", "", "remove-controller: the `id` of its directory")
	r.Bool("dry-run", false, "only say what would be done")
	r.aliases = map[string]string{"i": "controller-id", "d": "controller-directory-id"}
	action, err := r.subcommand("Describe and change the nodes that hold the metadata.", map[string][]string{
		"describe": {"status", "replication", "human-readable"}, "add-controller": {"dry-run"},
		"remove-controller": {"controller-id", "controller-directory-id", "dry-run"},
	})
	if err != nil {
		return err
	}
	switch action {
	case "add-controller":
		return r.addController(ctx, properties)
	case "remove-controller":
		return r.removeController(ctx, properties, *id, *directory)
	}
	view, err := r.oneOf("view", "status", "replication")
	if err := cmp.Or(err, r.needs("human-readable", "replication")); err != nil {
		return err
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		q, err := c.Quorum(ctx)
		if err != nil {
			return err
		}
		leader := slices.IndexFunc(q.State.CurrentVoters, func(v replicaState) bool { return v.ReplicaID == q.State.LeaderID })
		if leader < 0 {
			return cmp.Or(client.Refused(q.State.ErrorCode, q.State.ErrorMessage), errors.New("the quorum has no leader"))
		}
		if view == "status" {
			return r.printQuorumStatus(ctx, c, q, q.State.CurrentVoters[leader])
		}
		r.printReplication(q, q.State.CurrentVoters[leader])
		return nil
	})
}

func uuidText(id [16]byte) string { return base64.RawURLEncoding.EncodeToString(id[:]) }

func parseUUID(text string) ([16]byte, error) {
	id, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil || len(id) != 16 {
		return [16]byte{}, fmt.Errorf("%q is not a directory's id, which is 16 bytes in base64", text)
	}
	return [16]byte(id), nil
}

func endpoint(listener, host string, port uint16) string {
	return listener + "://" + net.JoinHostPort(host, strconv.Itoa(int(port)))
}

func (r *run) printQuorumStatus(ctx context.Context, c *client.Client, q client.Quorum, leader replicaState) error {
	cluster, err := c.Brokers(ctx, false)
	if err != nil {
		return err
	}
	last := slices.MinFunc(q.State.CurrentVoters, func(a, b replicaState) int { return cmp.Compare(a.LogEndOffset, b.LogEndOffset) })
	lagTime := leader.LastCaughtUpTimestamp - last.LastCaughtUpTimestamp
	if last.ReplicaID != leader.ReplicaID && min(leader.LastCaughtUpTimestamp, last.LastCaughtUpTimestamp) < 0 {
		lagTime = -1
	}
	r.printf("ClusterId:              %s\nLeaderId:               %d\nLeaderEpoch:            %d\nHighWatermark:          %d\n",
		cluster.ClusterID, q.State.LeaderID, q.State.LeaderEpoch, q.State.HighWatermark)
	r.printf("MaxFollowerLag:         %d\nMaxFollowerLagTimeMs:   %d\nCurrentVoters:          %s\nCurrentObservers:       %s\n",
		leader.LogEndOffset-last.LogEndOffset, lagTime, membersText(q, q.State.CurrentVoters), membersText(q, q.State.Observers))
	return nil
}

func membersText(q client.Quorum, members []replicaState) string {
	var all []string
	for _, member := range members {
		text := fmt.Sprintf(`{"id": %d`, member.ReplicaID)
		if member.ReplicaDirectoryID != [16]byte{} {
			text += fmt.Sprintf(`, "directoryId": %q`, uuidText(member.ReplicaDirectoryID))
		}
		var endpoints []string
		for _, node := range q.Nodes {
			for _, l := range node.Listeners {
				if node.NodeID == member.ReplicaID {
					endpoints = append(endpoints, strconv.Quote(endpoint(l.Name, l.Host, l.Port)))
				}
			}
		}
		if len(endpoints) > 0 {
			text += `, "endpoints": [` + strings.Join(endpoints, ", ") + "]"
		}
		all = append(all, text+"}")
	}
	return "[" + strings.Join(all, ", ") + "]"
}

func (r *run) printReplication(q client.Quorum, leader replicaState) {
	when := func(unixMilli int64) string {
		if unixMilli >= 0 && r.Changed("human-readable") {
			return fmt.Sprintf("%d ms ago", max(0, time.Now().UnixMilli()-unixMilli))
		}
		return decimal(unixMilli)
	}
	var rows [][]string
	add := func(status string, members ...replicaState) {
		for _, m := range members {
			rows = append(rows, []string{
				decimal(m.ReplicaID), uuidText(m.ReplicaDirectoryID), decimal(m.LogEndOffset), decimal(leader.LogEndOffset - m.LogEndOffset),
				when(m.LastFetchTimestamp), when(m.LastCaughtUpTimestamp), status,
			})
		}
	}
	add("Leader", leader)
	add("Follower", slices.DeleteFunc(q.State.CurrentVoters, func(v replicaState) bool { return v.ReplicaID == leader.ReplicaID })...)
	add("Observer", q.State.Observers...)
	r.tabbedTable("NodeId DirectoryId LogEndOffset Lag LastFetchTimestamp LastCaughtUpTimestamp Status", rows)
}

func (r *run) addController(ctx context.Context, properties func() (client.Properties, error)) error {
	p, err := properties()
	if err != nil {
		return err
	}
	if !r.Changed("command-config") {
		return errors.New("add-controller needs the new controller's settings file in --command-config")
	}
	voter, err := voterOf(p)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Lookup("command-config").Value, err)
	}
	verb := "DRY RUN of adding"
	if !r.Changed("dry-run") {
		verb, err = "Added", r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error { return c.AddVoter(ctx, voter) })
	}
	if err == nil {
		r.printf("%s controller %d with directory id %s and endpoints: %s\n", verb, voter.ID, uuidText(voter.Directory), endpoint(voter.Listener, voter.Host, voter.Port))
	}
	return err
}

// voterOf reads a controller's settings, and the meta.properties that they point to.
func voterOf(p client.Properties) (client.NewVoter, error) {
	id, err := strconv.ParseUint(p["node.id"], 10, 31)
	names, dirs := split(p["controller.listener.names"], ","), split(cmp.Or(p["metadata.log.dir"], p["log.dirs"], p["log.dir"]), ",")
	if err != nil || !strings.Contains(p["process.roles"], "controller") || len(names) == 0 || len(dirs) == 0 {
		return client.NewVoter{}, errors.New("a controller's settings have node.id, process.roles with controller, controller.listener.names and log.dirs")
	}
	voter := client.NewVoter{ID: int32(id), Listener: strings.ToUpper(names[0])}
	for _, listener := range split(p["listeners"]+","+p["advertised.listeners"], ",") {
		name, address, _ := strings.Cut(listener, "://")
		host, portText, _ := net.SplitHostPort(address)
		if port, err := strconv.ParseUint(portText, 10, 16); err == nil && strings.EqualFold(name, voter.Listener) {
			voter.Host, voter.Port = cmp.Or(host, "localhost"), uint16(port)
		}
	}
	if voter.Host == "" {
		return voter, fmt.Errorf("there is no listener %s", voter.Listener)
	}
	meta := client.Properties{}
	if err := meta.Read(filepath.Join(dirs[0], "meta.properties")); err != nil {
		return voter, err
	}
	voter.Directory, err = parseUUID(meta["directory.id"])
	return voter, err
}

func (r *run) removeController(ctx context.Context, properties func() (client.Properties, error), id int32, directoryText string) error {
	if id < 0 {
		return errors.New("--controller-id must be specified, and not be negative")
	}
	directory, err := parseUUID(directoryText)
	if err := cmp.Or(r.required("controller-directory-id"), err); err != nil {
		return err
	}
	verb := "DRY RUN of removing"
	if !r.Changed("dry-run") {
		verb, err = "Removed", r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error { return c.RemoveVoter(ctx, id, directory) })
	}
	if err == nil {
		r.printf("%s KRaft controller %d with directory id %s\n", verb, id, uuidText(directory))
	}
	return err
}
