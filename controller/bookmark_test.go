package controller

import (
	"testing"

	"sazava/controller/keys"
)

func TestEveryBrokerBookmarksAChangeAndThenRests(t *testing.T) {
	c := newCluster(t, 2)
	c.create("t", nil, []int32{1, 2})
	created := c.node(1).Image().Topic("t").Revision
	if got := c.node(1).recorded.Load(); got <= created {
		t.Errorf("the creation at %d was answered with the bookmark at %d", created, got)
	}
	other := c.node(2)
	c.eventually("the other broker follows", func() bool { return other.recorded.Load() > created })
	c.eventually("bookmarks make no new image", func() bool {
		now := other.store.Snapshot()
		return min(now.Bookmarks[1], now.Bookmarks[2]) > now.Image.Revision
	})
}

func TestMetadataBehindTheBookmarkIsRefusedHoweverHighItsRevision(t *testing.T) {
	c := newCluster(t, 1)
	c.create("t", nil, []int32{1})
	first := c.node(1)
	c.stop(1)
	for range 5 {
		_, err := c.etcd.Put(c.ctx, "/elsewhere", "")
		must(t, err)
	}
	n, err := c.open(1)
	must(t, err)
	image, stored := n.Latest(), n.store.Snapshot().Bookmarks[1]
	must(t, n.CheckDirectory(image.StoreID, image.ClusterID, 0, first.recorded.Load()))
	wantMention(t, n.CheckDirectory(image.StoreID, image.ClusterID, 0, stored+1), "old copy")
}

func TestRunningBrokerStopsWhenEtcdForgetsItsBookmark(t *testing.T) {
	c := newCluster(t, 1)
	c.create("t", nil, []int32{1})
	_, err := c.etcd.Delete(c.ctx, "/sazava"+keys.BookmarkKey(1))
	must(t, err)
	if id, err := c.node(1).NextProducerID(c.ctx); err == nil {
		t.Errorf("producer id %d came from metadata that has gone back", id)
	}
	wantMention(t, c.failure(c.node(1)), "old copy")
}
