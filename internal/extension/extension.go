// Package extension carries what Sazava's command line asks of a broker beyond Kafka's protocol.
//
// # Invariants
//
//   - It travels in a tagged field of a Kafka request, so it has that connection's login and TLS.
//     Kafka passes over the field, and a missing answer says that the broker is not Sazava.
package extension

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// tag is far from those that Kafka numbers from 0.
const tag = 0x5a7c

// ErrUnsupported is the answer of Kafka, and of a release that is too old.
var ErrUnsupported = errors.New("the broker is not Sazava, or is of an older release")

// A Question goes with DescribeCluster. The zero Question asks only for what every Answer has.
type Question struct {
	Backup bool `json:"backup,omitempty"`
	// MayStop names a node.
	MayStop *int32 `json:"mayStop,omitempty"`
	// Cordon and Uncordon name brokers, which need not run.
	Cordon   []int32 `json:"cordon,omitempty"`
	Uncordon []int32 `json:"uncordon,omitempty"`
	// Groups names those whose history is wanted, of those that this broker coordinates.
	Groups []string `json:"groups,omitempty"`
	// Registry is any client's call of the schema registry, and RegistryPeer another broker's. Each is answered alone.
	Registry     *RegistryCall   `json:"registry,omitempty"`
	RegistryPeer json.RawMessage `json:"registryPeer,omitempty"`
	// Restore is asked alone.
	Restore *Restore `json:"restore,omitempty"`
}

// An Answer describes the cluster, and holds what was asked for.
type Answer struct {
	// Plans is set if the controller carries out moves that come with a Pace.
	Plans   bool     `json:"plans"`
	Brokers []Broker `json:"brokers"`
	Backup  []byte   `json:"backup,omitempty"`
	Stop    *Verdict `json:"stop,omitempty"`
	// Groups leaves out those that the caller may not describe.
	Groups map[string]GroupHistory `json:"groups,omitempty"`

	Registry     *RegistryReply  `json:"registry,omitempty"`
	RegistryPeer json.RawMessage `json:"registryPeer,omitempty"`

	Restored *Restored `json:"restored,omitempty"`
}

// A Broker is one that the cluster knows.
type Broker struct {
	ID int32 `json:"id"`
	// Version is empty for one that is down.
	Version  string `json:"version"`
	Cordoned bool   `json:"cordoned"`
}

// A Verdict says whether a node may be stopped now.
type Verdict struct {
	// Obstacles pass with time, or once another node is back. With none, it may.
	Obstacles []string `json:"obstacles"`
	// Costs are what its stop takes away however long one waits.
	Costs []string `json:"costs"`
}

// A Pace goes with AlterPartitionReassignments, and leaves it to the controller when each move begins.
type Pace struct {
	// Rate is in bytes a second for each broker, or 0 for no limit.
	Rate int64 `json:"rate"`
	// Batch is how many partitions may move at a time.
	Batch int32 `json:"batch"`
}

type message interface{ Question | Answer | Pace }

// Set adds a message to a request or a response.
func Set[M message](tags *kmsg.Tags, m M) {
	encoded, _ := json.Marshal(m) // They hold only text, numbers and bytes.
	tags.Set(tag, encoded)
}

// Get returns the message that came with a request or a response.
func Get[M message](tags *kmsg.Tags) (m M, ok bool) {
	tags.Each(func(key uint32, value []byte) {
		if key == tag {
			ok = json.Unmarshal(value, &m) == nil
		}
	})
	return m, ok
}

// Ask returns a refusal with the broker's own words.
func Ask(ctx context.Context, of kmsg.Requestor, q Question) (Answer, error) {
	req := kmsg.NewPtrDescribeClusterRequest()
	Set(&req.UnknownTags, q)
	resp, err := req.RequestWith(ctx, of)
	if err != nil {
		return Answer{}, err
	}
	if err := kerr.TypedErrorForCode(resp.ErrorCode); err != nil && resp.ErrorMessage != nil {
		return Answer{}, errors.New(*resp.ErrorMessage)
	} else if err != nil {
		return Answer{}, err
	}
	answer, ok := Get[Answer](&resp.UnknownTags)
	if !ok {
		return answer, ErrUnsupported
	}
	return answer, nil
}
