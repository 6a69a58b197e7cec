package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"sazava/internal/extension"
	"sazava/protocol/peer"
	"sazava/registry/internal/rest"
	"sazava/registry/internal/state"
)

const (
	// peerTimeout lets a read turn to a new leader, if the old one has fallen silent.
	peerTimeout = 2 * time.Second
	// connectionsMax bounds the connections for writes, and so the writes that one broker has waiting at the leader.
	connectionsMax = 8
	idleMax        = 4
)

// A question goes from one broker's registry to another's. It has one field set.
type question struct {
	Read   *cursor `json:"read,omitempty"`
	Write  *Call   `json:"write,omitempty"`
	Rivals bool    `json:"rivals,omitempty"`
}

type answer struct {
	Chunk   chunk        `json:"chunk,omitzero"`
	Body    []byte       `json:"body,omitempty"`
	Groups  []string     `json:"groups,omitempty"`
	Refusal *state.Error `json:"refusal,omitempty"`
	// Passing is set if the refusal is worth another attempt.
	Passing bool `json:"passing,omitempty"`
}

// Answer serves a question from a caller that has proved to be a broker.
func (r *Registry) Answer(ctx context.Context, encoded json.RawMessage) json.RawMessage {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var q question
	var a answer
	err := json.Unmarshal(encoded, &q)
	switch {
	case err != nil:
	case q.Read != nil:
		a.Chunk, err = r.readLog(*q.Read)
	case q.Rivals:
		a.Groups, err = r.options.Groups(ctx, rivalProtocol)
	case q.Write != nil:
		var request rest.Request
		if request, err = rest.Route(q.Write.Method, q.Write.Target, q.Write.Body); err == nil {
			a.Body, err = r.decide(ctx, request, *q.Write)
		}
	default:
		err = errors.New("the question is from a newer release")
	}
	if obstacle, ok := errors.AsType[passing](err); ok {
		a.Refusal, a.Passing = &state.Error{Code: obstacle.code, Message: obstacle.Error()}, true
	} else if a.Refusal, ok = errors.AsType[*state.Error](err); !ok && err != nil {
		a.Refusal = &state.Error{Code: state.TimedOut, Message: err.Error()}
	}
	encoded, _ = json.Marshal(a) // It holds only texts, numbers and bytes.
	return encoded
}

// peers keeps a few idle connections to each broker.
type peers struct {
	dialer peer.Dialer
	writes *semaphore.Weighted

	mu     sync.Mutex
	idle   map[int32][]peer.Conn
	closed bool
}

// ask sends a question that is not repeatable on a new connection, since an idle one may have broken unnoticed.
func (p *peers) ask(ctx context.Context, broker int32, q question, repeatable bool) (a answer, err error) {
	failed := func(err error) error {
		return passing{state.ForwardingFailed, fmt.Errorf("broker %d does not answer: %w", broker, err)}
	}
	if q.Write != nil {
		if err := p.writes.Acquire(ctx, 1); err != nil {
			return a, failed(err)
		}
		defer p.writes.Release(1)
	}
	conn, err := p.connect(ctx, broker, repeatable)
	if err != nil {
		return a, failed(err)
	}
	encoded, _ := json.Marshal(q) // It holds only texts, numbers and bytes.
	reply, err := extension.Ask(ctx, conn, extension.Question{RegistryPeer: encoded})
	if err == nil && reply.RegistryPeer == nil {
		err = extension.ErrUnsupported
	} else if err == nil {
		err = json.Unmarshal(reply.RegistryPeer, &a)
	}
	p.release(broker, conn, err == nil)
	switch {
	case errors.Is(err, extension.ErrUnsupported):
		return a, state.ForwardingFailed.Errorf("Broker %d runs a release that has no schema registry. Finish the upgrade", broker)
	case err != nil && !repeatable:
		return a, state.ForwardingFailed.Errorf("Broker %d did not answer, and %v", broker, unknownOutcomeError{err})
	case err != nil:
		return a, failed(err)
	case a.Passing:
		return a, passing{a.Refusal.Code, errors.New(a.Refusal.Message)}
	case a.Refusal != nil:
		return a, a.Refusal
	}
	return a, nil
}

func (p *peers) connect(ctx context.Context, broker int32, mayReuse bool) (peer.Conn, error) {
	p.mu.Lock()
	if idle := p.idle[broker]; len(idle) > 0 && mayReuse {
		p.idle[broker] = idle[:len(idle)-1]
		defer p.mu.Unlock()
		return idle[len(idle)-1], nil
	}
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	return p.dialer.Dial(ctx, broker)
}

// release also drops the idle connections to a broker that has failed.
func (p *peers) release(broker int32, conn peer.Conn, sound bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sound && !p.closed && len(p.idle[broker]) < idleMax {
		p.idle[broker] = append(p.idle[broker], conn)
		return
	}
	if _ = conn.Close(); !sound {
		p.drop(broker)
	}
}

func (p *peers) drop(broker int32) {
	for _, conn := range p.idle[broker] {
		_ = conn.Close()
	}
	delete(p.idle, broker)
}

func (p *peers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for broker := range p.idle {
		p.drop(broker)
	}
}
