package etcdnode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sazava/controller/backup"
	"sazava/internal/settings"
)

const (
	statusPath     = "/sazava/status"
	statusBytesMax = 64 << 10
	askTimeout     = time.Second
)

// A status is what a voter tells about itself, with or without a quorum. It is given
// without a login, as a health check is, so it must hold nothing of the metadata.
type status struct {
	// Process is random, so that a node knows its own answer.
	Process     string   `json:"process"`
	NodeID      int32    `json:"nodeId"`
	Voters      []string `json:"voters"`
	Established bool     `json:"established"`
	Birth       string   `json:"birth"`
	HasLeader   bool     `json:"hasLeader"`
	// Member and Applied are 0 until the node runs a member.
	Member  uint64 `json:"member"`
	Applied uint64 `json:"applied"`
	// Observes is set for a controller that has no vote, and reaches voters that have a quorum.
	Observes bool `json:"observes,omitempty"`
	// Address is the one under which a controller with no vote would take one.
	Address string `json:"address,omitempty"`
	// Leadership is for the health checks of Kafka's tools.
	Leadership *Leadership `json:"leadership,omitempty"`
	holdings
}

// holdings are what a voter with no member has instead.
type holdings struct {
	// HasData is set if it has logs or backups, which an empty cluster would disown.
	HasData bool `json:"hasData,omitempty"`
	// Seed is the epoch and revision of the metadata that it could found a cluster with.
	Seed []int64 `json:"seed,omitempty"`
}

func holdingsOf(seed *backup.Backup, hasData bool) *holdings {
	if seed == nil {
		return &holdings{HasData: hasData}
	}
	return &holdings{hasData, []int64{seed.Epoch, seed.Revision}}
}

// An answer is the status of the voter at address, or nil if it gave none.
type answer struct {
	address string
	*status
}

// askAll asks all at once, and returns the answers in the order of addresses.
func (l link) askAll(ctx context.Context, addresses []string) []answer {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	l.prover = nil // a status needs no login
	client := cmp.Or(l.kept, l.httpClient(false))
	answers := make([]answer, len(addresses))
	var wg sync.WaitGroup
	for i, address := range addresses {
		wg.Go(func() { answers[i] = answer{address, ask(ctx, client, address)} })
	}
	wg.Wait()
	return answers
}

func ask(ctx context.Context, client *http.Client, address string) *status {
	response, err := get(ctx, client, address, statusPath)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	var s status
	if json.NewDecoder(io.LimitReader(response.Body, statusBytesMax)).Decode(&s) != nil || s.Process == "" {
		return nil
	}
	return &s
}

func get(ctx context.Context, client *http.Client, address, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return nil, err
	}
	return client.Do(request)
}

// probe returns why address gives no answer.
func (l link) probe(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if l.prover != nil {
		l.kept = nil // its connections have not logged in
	}
	response, err := get(ctx, cmp.Or(l.kept, l.httpClient(false)), address, "/version")
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	} else if err != nil {
		return err
	}
	return response.Body.Close()
}

func silent(answers []answer) []string {
	var addresses []string
	for _, a := range answers {
		if a.status == nil {
			addresses = append(addresses, a.address)
		}
	}
	return addresses
}

// CheckVoter returns nil if this node's voter, which listens at address, follows a leader or is one, or needs no vote.
func CheckVoter(ctx context.Context, s *settings.Server, address string) error {
	own, err := newLink(s, zerolog.Nop())
	if err != nil {
		return err
	}
	own.own, own.kept = true, nil
	switch a := own.askAll(ctx, []string{address})[0]; {
	case a.status == nil:
		return fmt.Errorf("no voter answers at %q", address)
	case !a.isInQuorum():
		return fmt.Errorf("the voter at %q is not part of a quorum", address)
	}
	return nil
}
