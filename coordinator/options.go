package coordinator

import (
	"context"

	"github.com/rs/zerolog"

	"sazava/coordinator/group"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/peer"
)

// Options configure a broker's group and transaction coordinators.
type Options struct {
	NodeID   int32
	Settings func() *settings.Coordinator
	Peers    peer.Dialer
	// HeapBytes is the limit of which the coordinators' state gets a share, or 0 for none.
	HeapBytes int64
	// NextProducerID returns an id that the cluster has never used.
	NextProducerID func(ctx context.Context) (int64, error)
	// CurrentImage returns once an image has been applied that shows every change made before the call.
	CurrentImage func(ctx context.Context) (*metadata.Image, error)
	// EnsureTopic creates an internal topic, and returns once an image with it has been applied.
	EnsureTopic func(ctx context.Context, name string) error
	// CreateTopic does the same for a topic of dead letters.
	CreateTopic func(context.Context, metadata.NewTopic) error
	// Watermarks returns the high watermarks that a leader gives before ctx ends.
	Watermarks func(ctx context.Context, leader int32, partitions []metadata.TopicPartition) map[metadata.TopicPartition]int64
	// MayDescribe says whether a member's regular expression may match a topic. If nil, all may.
	MayDescribe func(member group.Client, topic string) bool
	Logger      zerolog.Logger
}
