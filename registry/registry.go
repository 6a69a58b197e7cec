// Package registry is a broker's schema registry: Confluent's API over one compacted partition.
//
// # Invariants
//
//   - Each broker holds a copy of what the partition has committed, and catches up with the leader before it answers.
//     Only a schema that it has, asked for by its id, is served when that fails.
//   - The partition's leader alone decides a write. The append succeeds only if the log still ends where
//     the decision saw it end, so neither a former leader's tail nor another producer's record is overlooked.
//   - A write is answered once it has committed.
//   - Nothing is written while another registry's group is live, or to a topic that would lose it.
//   - Nothing runs between requests. Until the first write there is no topic.
//
// # Concurrency
//
// A Registry is safe for concurrent use.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/trouble"
	"sazava/internal/wake"
	"sazava/protocol/peer"
	"sazava/registry/internal/rest"
	"sazava/registry/internal/state"
	"sazava/replication/partition"
)

const (
	// BodyBytesMax bounds a request. It leaves room for a schema's escapes.
	BodyBytesMax = 2 << 20
	// requestTimeout outlasts a change of leader, and ends before clients give up.
	requestTimeout = 8 * time.Second
	// freshnessPatience is how long a schema that is at hand waits for word of its deletion.
	freshnessPatience = 250 * time.Millisecond
	// readsAtOnce bounds the memory for parsing and for replies. Look-ups by id have as many turns of their own.
	readsAtOnce = 2
	// storedBytesMax and storedPercent of the heap's limit bound the state. What a log holds is always loaded.
	storedBytesMax, storedPercent = 512 << 20, 10
)

// Access judges one caller by the ACLs.
type Access = rest.Access

// Options connect a Registry to its broker.
type Options struct {
	NodeID   int32
	Settings func() *settings.Server
	// Image returns the metadata at hand, and CurrentImage one that shows every change made before the call.
	Image        func() *metadata.Image
	CurrentImage func(context.Context) (*metadata.Image, error)
	// CreateTopic returns nil if the topic exists already.
	CreateTopic func(context.Context, metadata.NewTopic) error
	Partition   func(topic string, index int32) (*partition.Partition, error)
	Peers       peer.Dialer
	// Groups returns the live groups of a protocol type that this broker coordinates.
	Groups func(ctx context.Context, protocolType string) ([]string, error)
	Access func(principal string, address netip.Addr) Access
	// HeapBytes is the limit of which the state gets a share.
	HeapBytes int64
	Logger    zerolog.Logger
}

// A Call is a request of the API, from a caller who has logged in.
type Call struct {
	Method string `json:"method"`
	// Target is the escaped path, with the query.
	Target    string     `json:"target"`
	Body      []byte     `json:"body"`
	Principal string     `json:"principal"`
	Address   netip.Addr `json:"address"`
}

// Troubles are noted where they happen.
type Troubles struct{ Failed, ReadOnly, BadRecord trouble.Event }

// A Registry serves one broker's requests.
type Registry struct {
	Troubles
	options Options
	topic   string
	// log is sampled, since any client can cause its lines.
	log zerolog.Logger

	copy          replica
	peers         peers
	reads, byID   *semaphore.Weighted
	writing       *semaphore.Weighted
	rivals        rivals // belongs to the holder of writing
	countersMutex sync.Mutex
	replies       map[int]int64
	size          state.Size
}

// New returns a Registry that has read nothing.
func New(options Options) *Registry {
	return &Registry{
		options: options, topic: options.Settings().SchemaRegistryTopic, log: options.Logger.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Second}),
		copy:  replica{following: semaphore.NewWeighted(1), state: state.New()},
		peers: peers{dialer: options.Peers, writes: semaphore.NewWeighted(connectionsMax), idle: map[int32][]peer.Conn{}},
		reads: semaphore.NewWeighted(readsAtOnce), byID: semaphore.NewWeighted(readsAtOnce), writing: semaphore.NewWeighted(1),
		replies: map[int]int64{},
	}
}

// Close ends the idle connections to other brokers. One that is in use ends with its call.
func (r *Registry) Close() { r.peers.close() }

// Serve returns an HTTP status and a body.
func (r *Registry) Serve(ctx context.Context, call Call) (int, []byte) {
	body, err := r.serve(ctx, call)
	if err == nil {
		r.count(http.StatusOK)
		return http.StatusOK, body
	}
	refusal, ok := errors.AsType[*state.Error](err)
	if !ok {
		refusal = &state.Error{Code: state.TimedOut, Message: "The registry did not finish in time: " + err.Error()}
	}
	if refusal.Code.Status() >= http.StatusInternalServerError && ctx.Err() == nil {
		r.Failed.Note(time.Now(), refusal.Message)
	}
	return r.refuse(call, refusal)
}

func (r *Registry) refuse(call Call, refusal *state.Error) (int, []byte) {
	r.count(int(refusal.Code))
	// Serializers ask for what is not there as a matter of course, and log in only when told to.
	if status := refusal.Code.Status(); status != http.StatusNotFound && status != http.StatusUnauthorized {
		path, _, _ := strings.Cut(call.Target, "?")
		r.log.Info().Str("principal", clip(call.Principal)).Stringer("host", call.Address).Str("call", clip(call.Method+" "+path)).
			Int("code", int(refusal.Code)).Str("reason", clip(refusal.Message)).Msg("the schema registry refused a call")
	}
	return describe(refusal)
}

func describe(refusal *state.Error) (int, []byte) {
	body, _ := json.Marshal(refusal) // It is a number and a text.
	return refusal.Code.Status(), body
}

func clip(text string) string { return text[:min(len(text), 500)] }

func (r *Registry) serve(ctx context.Context, call Call) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := rest.Route(call.Method, call.Target, call.Body)
	switch {
	case err != nil:
		return nil, err
	case len(call.Body) > BodyBytesMax:
		return nil, errBodyTooLarge
	case request.Traits&rest.Constant != 0:
		outcome, err := request.Run(ctx, nil, nil)
		return outcome.Body, err
	}
	attempt := func() ([]byte, error) { return r.read(ctx, request, call) }
	if request.Traits&rest.Writes != 0 {
		attempt = func() ([]byte, error) { return r.write(ctx, request, call) }
	}
	asked := r.options.Image().Topic(r.topic)
	body, err := persist(ctx, attempt)
	refusal, refused := errors.AsType[*state.Error](err)
	if missed := refused && refusal.Code.Status() == http.StatusNotFound; !missed && (asked != nil || request.Traits&rest.Writes != 0) {
		return body, err
	}
	// Before saying that something is not there, make sure that the topic is not new, and that its leader has not been replaced.
	current, unsure := r.options.CurrentImage(ctx)
	if unsure != nil {
		return nil, state.TimedOut.Errorf("The registry cannot tell whether it is up to date, since the cluster's metadata does not answer: %v", unsure)
	} else if termOf(current.Topic(r.topic)) != termOf(asked) {
		return persist(ctx, attempt)
	}
	return body, err
}

var errBodyTooLarge = &state.Error{Code: state.TooLarge, Message: fmt.Sprintf("A request may have %d bytes", BodyBytesMax)}

// A term is one leader's time on one topic.
type term struct {
	topic metadata.TopicID
	epoch int32
}

func termOf(topic *metadata.Topic) term {
	if topic == nil {
		return term{}
	}
	return term{topic.ID, topic.Partitions[0].LeaderEpoch}
}

// A passing error may be over at the next attempt. Its code is for when time runs out.
type passing struct {
	code state.Code
	error
}

func persist(ctx context.Context, attempt func() ([]byte, error)) ([]byte, error) {
	for pause := wake.Backoff(2*time.Millisecond, 200*time.Millisecond); ; {
		body, err := attempt()
		obstacle, passes := errors.AsType[passing](err)
		if !passes {
			return body, err
		} else if wake.Sleep(ctx, pause.NextBackOff()) != nil {
			return nil, obstacle.code.Errorf("The registry is unavailable: %v", obstacle.error)
		}
	}
}

func (r *Registry) read(ctx context.Context, request rest.Request, call Call) ([]byte, error) {
	turns := r.reads
	if request.Traits&rest.Immutable != 0 {
		turns = r.byID
		if outcome, seen, err := r.runInTurn(ctx, turns, request, call); err == nil {
			briefly, cancel := context.WithTimeout(ctx, freshnessPatience)
			defer cancel()
			if now, err := r.catchUp(briefly); err != nil || now.cursor == seen {
				return outcome.Body, nil
			}
		}
	}
	_, behind := r.catchUp(ctx)
	if behind != nil && turns != r.byID {
		return nil, behind
	}
	outcome, _, err := r.runInTurn(ctx, turns, request, call)
	if err != nil && behind != nil {
		return nil, behind
	}
	return outcome.Body, err
}

func (r *Registry) runInTurn(ctx context.Context, turns *semaphore.Weighted, request rest.Request, call Call) (rest.Outcome, cursor, error) {
	if err := turns.Acquire(ctx, 1); err != nil {
		return rest.Outcome{}, cursor{}, err
	}
	defer turns.Release(1)
	return r.run(ctx, request, call)
}

// run also returns where in the log the outcome holds.
func (r *Registry) run(ctx context.Context, request rest.Request, call Call) (_ rest.Outcome, _ cursor, err error) {
	r.copy.mu.RLock()
	defer r.copy.mu.RUnlock()
	defer func() {
		// The parsers are libraries at work on a stranger's text, and a Kafka connection has no net under it.
		if cause := recover(); cause != nil {
			r.log.Error().Str("cause", clip(fmt.Sprint(cause))).Bytes("stack", debug.Stack()).Msg("the schema registry failed on a request")
			err = state.StoreFailed.Errorf("The registry failed on this request, and stored nothing. The broker's log has the cause")
		}
	}()
	outcome, err := request.Run(ctx, r.copy.state, r.options.Access(call.Principal, call.Address))
	return outcome, r.copy.cursor, err
}

func (r *Registry) count(code int) {
	r.countersMutex.Lock()
	defer r.countersMutex.Unlock()
	r.replies[code]++
}

// Stats are a Registry's figures. The sizes are those of its copy, as of the last request.
type Stats struct {
	state.Size
	// Replies counts by error code, or 200.
	Replies map[int]int64
}

// Stats never waits for a request.
func (r *Registry) Stats() Stats {
	r.countersMutex.Lock()
	defer r.countersMutex.Unlock()
	return Stats{r.size, maps.Clone(r.replies)}
}
