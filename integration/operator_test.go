package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/integration/internal/cluster"
)

// do runs a line of the manual, without its first word.
func (s *site) do(t *testing.T, line string) string {
	t.Helper()
	output, err := s.Command(patient(t), strings.Fields(line)...)
	check(t, err)
	return output
}

func (s *site) refuses(t *testing.T, line, cause string) {
	t.Helper()
	if _, err := s.Command(patient(t), strings.Fields(line)...); err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("%s gave %v, want %q", line, err, cause)
	}
}

// awaitOutput runs a line until it prints a match, whatever its exit status.
func (s *site) awaitOutput(t *testing.T, line, pattern string) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		output, err := s.Command(ctx, strings.Fields(line)...)
		if !regexp.MustCompile(pattern).MatchString(output) {
			return fmt.Errorf("%s does not print %q:\n%s%s", line, pattern, output, fmt.Sprint(err))
		}
		return nil
	})
}

func (s *site) awaitVoters(t *testing.T, voters ...*cluster.Node) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		type voter struct{ Address, State string }
		var listed []voter
		output, err := s.Command(ctx, "cluster", "voters", "--json")
		if err != nil {
			return err
		}
		check(t, json.Unmarshal([]byte(output), &listed))
		if !slices.EqualFunc(listed, voters, func(v voter, n *cluster.Node) bool {
			return v.Address == n.ControllerAddress && (v.State == "leader" || v.State == "follower")
		}) {
			return fmt.Errorf("the voters are %v", listed)
		}
		return nil
	})
}

// configure sets a broker setting at run time, on one broker or with none on all.
func (s *site) configure(t *testing.T, key, value string, broker ...int32) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		results, err := s.admin.AlterBrokerConfigs(ctx, []kadm.AlterConfig{{Name: key, Value: &value}}, broker...)
		if err != nil {
			return err
		}
		return results[0].Err
	})
}

func (s *site) serveHTTP(t *testing.T) {
	for _, n := range s.Nodes {
		address, err := s.Reserve()
		check(t, err)
		check(t, n.Set("http.listener="+address))
	}
}

// page returns an error, with the body, for any status but 200.
func page(ctx context.Context, n *cluster.Node, route string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.Setting("http.listener")+route, nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return string(body), fmt.Errorf("%s: %s: %s", route, response.Status, body)
	}
	return string(body), err
}
