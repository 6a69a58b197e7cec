package store

import (
	"context"
	"errors"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	grpcmetadata "google.golang.org/grpc/metadata"

	"sazava/controller/keys"
	"sazava/internal/wake"
)

const (
	// progressInterval is how often a watch that is behind a wanted revision is
	// asked where it stands. The revisions between may be of other prefixes.
	progressInterval = 10 * time.Millisecond
	// Such a watch is replaced if it says nothing for a time between these, which
	// grows while replacing does not help: a large response may just be slow.
	minStall, maxStall = time.Second, 16 * time.Second
	// rewatchPause keeps a member that refuses watches from being asked in a tight loop.
	rewatchPause = 50 * time.Millisecond
)

var (
	errCompacted   = errors.New("the revisions to watch were compacted")
	errInterrupted = errors.New("the watch ended or stalled")
)

// follow keeps the snapshot current until ctx ends or the metadata is unusable.
func (s *Store) follow(ctx context.Context, watching wake.Signal) {
	defer watching.Notify()
	limits := wake.Backoff(minStall, maxStall)
	for stallLimit := limits.NextBackOff(); ; {
		began, through := time.Now(), s.Snapshot().Through
		err := s.watch(ctx, stallLimit, watching)
		if s.Snapshot().Through > through {
			limits.Reset()
			stallLimit = limits.NextBackOff()
		} else if time.Since(began) >= stallLimit {
			stallLimit = limits.NextBackOff()
		}
		if errors.Is(err, errCompacted) {
			var listing *clientv3.GetResponse
			if listing, err = s.list(ctx); err == nil {
				err = s.load(listing)
			}
		}
		if ctx.Err() == nil && err != nil && !errors.Is(err, errInterrupted) {
			s.fail(err)
			return
		}
		if wake.Sleep(ctx, rewatchPause) != nil {
			return
		}
	}
}

func (s *Store) watch(ctx context.Context, stallLimit time.Duration, watching wake.Signal) error {
	// Watches with equal gRPC metadata share a stream. A new one may reach another member.
	ctx = grpcmetadata.AppendToOutgoingContext(clientv3.WithRequireLeader(ctx), "sazava-watch", NewID().String())
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(stallLimit, cancel)
	defer stalled.Stop()
	responses := s.client.Watch(ctx, s.prefix+"/",
		clientv3.WithPrefix(), clientv3.WithRev(s.toEtcd(s.Snapshot().Through)+1), clientv3.WithCreatedNotify())
	stalled.Stop()

	var ask <-chan time.Time // nil unless the watch is behind
	// member is the one that was last heard from.
	var member uint64
	for {
		select {
		case response, open := <-responses:
			stalled.Stop()
			ask = nil
			if !open {
				return errInterrupted
			}
			member = response.Header.GetMemberId()
			if err := s.take(response); err != nil {
				return err
			}
			if !response.Created {
				stallLimit = minStall
			}
			watching.Notify()
		case <-s.wanting:
		case <-ask:
			began := time.Now()
			advanced, err := s.askProgress(ctx, member)
			if err != nil {
				return err
			}
			// A question that is costly to answer is asked less often.
			ask = time.After(max(progressInterval, time.Since(began)))
			if advanced {
				stalled.Stop()
				ask = nil
			}
		case <-ctx.Done():
			return errInterrupted
		}
		if ask == nil && s.Behind() {
			ask = time.After(progressInterval)
			stalled.Reset(stallLimit)
		}
	}
}

func (s *Store) take(response clientv3.WatchResponse) error {
	old := s.Snapshot()
	// A key that came and went may be reported after advanceIfUnchanged has passed over it.
	events := slices.DeleteFunc(response.Events, func(event *clientv3.Event) bool { return s.fromEtcd(event.Kv.ModRevision) <= old.Through })
	switch {
	case response.CompactRevision != 0:
		return errCompacted
	case response.Err() != nil:
		s.log.Debug().Err(response.Err()).Msg("the metadata watch ended")
		return errInterrupted
	case len(events) > 0:
		entries := make([]keys.Entry, len(events))
		for i, event := range events {
			entries[i] = s.entry(event.Kv)
			if event.Type == clientv3.EventTypeDelete {
				entries[i].Revision = 0
			}
		}
		// The header's revision may be ahead of a watch that is catching up.
		revision := s.fromEtcd(events[len(entries)-1].Kv.ModRevision)
		view, err := old.Advance(entries, revision)
		if err != nil {
			return err
		}
		s.publish(view, revision)
	case response.IsProgressNotify() && !s.ordersProgress(response.Header.GetMemberId()):
		// The stream has moved to an old member, and the client would resume after this notice.
		return errInterrupted
	case response.IsProgressNotify() && s.fromEtcd(response.Header.Revision) > old.Through:
		s.publish(old.View, s.fromEtcd(response.Header.Revision))
	}
	return nil
}
