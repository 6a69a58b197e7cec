package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sazava/controller/internal/store"
	"sazava/internal/wake"
)

const (
	// bookmarkPause bounds the writes that a storm of changes adds.
	bookmarkPause = 250 * time.Millisecond
	// recordTimeout keeps a stalled disk from holding up requests. The other brokers' bookmarks stand in.
	recordTimeout = time.Second

	restoreAdvice = "put the newer metadata back, or restore a backup with `sazava metadata restore`"
)

// A bookmark ties a broker's logs to the metadata that they go with. After each change the broker writes
// a key of its own, and notes that write's revision in its log directories. Metadata in which the key is
// older has gone back. etcd's own revision cannot show that, since other writes soon make up the gap.
type bookmark struct {
	turn chan struct{}
	// revision is that of the last write, and record notes one durably.
	revision int64
	record   func(context.Context, int64) error
}

// checkBookmark refuses metadata that is older than a log directory, unless it was restored as such.
func (c *Controller) checkBookmark(recorded int64) error {
	now := c.store.Snapshot()
	if found := now.Bookmarks[c.static.NodeID]; recorded > max(found, now.Restored) {
		return fmt.Errorf("the metadata is an old copy: this broker wrote to it at revision %d, and it ends before that; "+
			"starting would erase younger topics and reuse producer ids: %s", recorded, restoreAdvice)
	}
	return nil
}

// keepBookmark follows the changes that others make. It starts only once the
// broker has joined, since a start that is refused must not move the bookmark.
func (c *Controller) keepBookmark(joined <-chan struct{}) {
	select {
	case <-joined:
	case <-c.life.Done():
	}
	for wake.Sleep(c.life, bookmarkPause) == nil {
		now, err := c.store.Await(c.life, func(s *store.Snapshot) bool { return s.Image.Revision > s.Bookmarks[c.static.NodeID] })
		if err == nil {
			// Until etcd answers, nothing changes that would need a bookmark.
			_ = c.moveBookmark(c.life, now.Image.Revision)
		}
	}
}

// moveBookmark returns once a start would refuse metadata that ends before a revision.
func (c *Controller) moveBookmark(ctx context.Context, revision int64) error {
	b := &c.bookmark
	release, err := takeTurn(ctx, b.turn)
	if err != nil {
		return err
	}
	defer release()
	if b.revision >= revision {
		return nil
	}
	written, err := c.store.WriteBookmark(ctx, c.static.NodeID, b.revision)
	if errors.Is(err, store.ErrRewound) {
		c.fail(fmt.Errorf("%w: %s", err, restoreAdvice))
	}
	if err != nil {
		return err
	}
	b.revision = written
	ctx, cancel := c.bound(ctx, recordTimeout)
	defer cancel()
	if err := b.record(ctx, written); err != nil && c.life.Err() == nil {
		c.slowDiskLog.Warn().Err(err).Msg("no log directory has noted the metadata's revision yet")
	}
	return nil
}
