package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
)

// runWatched starts a cluster whose first node serves HTTP.
func runWatched(t *testing.T, config cluster.Config) *site {
	t.Helper()
	s := siteOf(t, cluster.Prepare(t, config))
	address, err := s.Reserve()
	check(t, err)
	check(t, s.Node(1).Set("http.listener="+address))
	s.heal(t)
	return s
}

func (s *site) httpGet(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.Node(1).Setting("http.listener")+path, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	request.Header.Set("X-Sazava-Console", "1")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// awaitTrouble waits for the first node's metric, and then demands its warning.
func (s *site) awaitTrouble(t *testing.T, name string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		metrics, err := s.httpGet(ctx, "/metrics")
		if err == nil && !strings.Contains(metrics, fmt.Sprintf("sazava_trouble{condition=%q} 1", name)) {
			err = fmt.Errorf("%s is not reported", name)
		}
		return err
	})
	if !strings.Contains(s.Node(1).Log(), fmt.Sprintf(`"level":"warn","trouble":%q`, name)) {
		t.Errorf("%s was not logged", name)
	}
}

// awaitShown waits for the command line and the console to show a trouble, and just those brokers as up.
func (s *site) awaitShown(t *testing.T, name string, wantUp ...int32) {
	t.Helper()
	binary, err := cluster.Binary()
	check(t, err)
	for _, look := range []func(context.Context) (string, error){
		func(ctx context.Context) (string, error) { return s.httpGet(ctx, "/api/cluster") },
		func(ctx context.Context) (string, error) {
			out, err := exec.CommandContext(ctx, binary, "cluster", "describe", "--json", "--bootstrap-server", s.Node(1).Address).Output()
			return string(out), err
		},
	} {
		eventually(t, func(context.Context) error {
			text, err := look(patient(t))
			var shown struct {
				Brokers []struct {
					ID int32
					Up bool
				}
				Troubles json.RawMessage
			}
			if err != nil || json.Unmarshal([]byte(text), &shown) != nil {
				return fmt.Errorf("%s: %w", text, err)
			}
			var up []int32
			for _, b := range shown.Brokers {
				if b.Up {
					up = append(up, b.ID)
				}
			}
			if !slices.Equal(up, wantUp) || !strings.Contains(string(shown.Troubles), `"`+name+`"`) {
				return fmt.Errorf("want %s and the brokers %v in %s", name, wantUp, text)
			}
			return nil
		})
	}
}

func TestALostQuorumShowsEverywhereAndTheDeadAreNotUp(t *testing.T) {
	t.Parallel()
	s := runWatched(t, cluster.Config{Brokers: 3})
	s.create(t, spread())
	// The pause comes first, so that no quorum is left to strike either off.
	check(t, s.Node(2).Pause())
	check(t, s.Node(3).Kill())
	s.awaitTrouble(t, "etcd_no_quorum")
	s.awaitShown(t, "etcd_no_quorum", 1)
}

func TestADeadEtcdShowsEverywhereUntilItIsBack(t *testing.T) {
	t.Parallel()
	s := runWatched(t, cluster.Config{ExternalEtcd: true})
	check(t, s.Etcd.Kill())
	s.awaitTrouble(t, "etcd_unreachable")
	s.awaitShown(t, "etcd_unreachable", 1)
	s.heal(t)
	awaitLog(t, s.Node(1), `"level":"info","trouble":"etcd_unreachable"`)
}

func TestPartitionsThatRefuseWritesAreReported(t *testing.T) {
	t.Parallel()
	s := runWatched(t, cluster.Config{Brokers: 2, Controllers: 1, Settings: []string{"offsets.topic.replication.factor=3"}})
	s.create(t, [][]int32{{1, 2}})
	_, err := s.admin.CreateTopic(patient(t), 2, 1, nil, "unreplicated")
	check(t, err)
	check(t, s.Node(2).Stop(patient(t)))
	asking := s.newClient(t, kgo.ConsumerGroup("g"), kgo.ConsumeTopics(topic))
	defer asking.Close()
	for _, name := range []string{"under_min_isr", "partitions_offline", "internal_topic_missing"} {
		s.awaitTrouble(t, name)
	}
}

func TestIdleConnectionsOnEveryPortLeaveDescriptorsForTheNode(t *testing.T) {
	t.Parallel()
	const limit = 256
	binary, err := cluster.Binary()
	check(t, err)
	s := runWatched(t, cluster.Config{Serve: []string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" serve "$1"`, limit), binary}})
	n := s.Node(1)
	s.create(t, [][]int32{{1}})
	produce := func() { check(t, s.client.ProduceSync(patient(t), &kgo.Record{Topic: topic}).FirstErr()) }
	produce()
	for _, address := range []string{n.Address, n.ControllerAddress, n.Setting("http.listener")} {
		for range limit {
			conn, err := net.Dial("tcp", address)
			check(t, err)
			t.Cleanup(func() { conn.Close() })
		}
	}
	s.awaitTrouble(t, "connections_refused")
	s.awaitTrouble(t, "port_crowded")
	produce()
	// The controller listener still takes a newcomer who has something to ask.
	_, err = s.etcd(t).Put(patient(t), "/other", "")
	check(t, err)
	check(t, n.Stop(patient(t)))
	if strings.Contains(n.Log(), "too many open files") {
		t.Error("the node ran out of descriptors")
	}
}
