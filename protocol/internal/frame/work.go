package frame

import (
	"context"

	"sazava/protocol/spec"
)

// Decoding and answering a request take memory by its items, not by its bytes.
const (
	// ItemBytes is about what one item takes until it is answered.
	ItemBytes = 400

	clientItemsMax = 125_000
	// peerItemsMax lets a follower name all of a cluster's partitions, with their tags.
	peerItemsMax = 500_000
	// freeItemsMax is part of what any connection costs.
	freeItemsMax = 128
	// modestItemsMax parts usual requests from the few that could use up a budget alone.
	modestItemsMax   = 2_000
	modestItemBudget = 16_000
	// listingsMax is how many short requests may build replies as long as the cluster is large.
	listingsMax = 8
)

// A lane is the items of one kind of request that may be handled at a time.
type lane struct{ modest, large *budget }

func newLane(large *budget) lane { return lane{newBudget(modestItemBudget), large} }

// work keeps the kinds apart, so that usual records never wait behind a request that waits for etcd, nor brokers behind clients.
type work struct {
	records, others, peerRecords, peerOthers lane
	metadataListings, otherListings          *budget
	// largeItems is the size of the lanes' large budgets. A request with more items takes all of one.
	largeItems int
}

func newWork(largeItems int64) work {
	clients, peers := newBudget(largeItems), newBudget(largeItems)
	return work{newLane(clients), newLane(clients), newLane(peers), newLane(peers), newBudget(listingsMax), newBudget(listingsMax), int(largeItems)}
}

// A share is what one request has of a budget. The zero share is free.
type share struct {
	budget *budget
	size   int
}

func (w *work) shareOf(api spec.API, items int, fromPeer bool) share {
	items *= max(api.ItemWeight, 1)
	var from lane
	switch {
	case api.Bootstraps && items == 0 && !fromPeer:
		return share{w.metadataListings, 1}
	case items <= freeItemsMax && api.Lists:
		return share{w.otherListings, 1}
	case items <= freeItemsMax:
		return share{}
	case fromPeer && api.Records:
		from = w.peerRecords
	case fromPeer:
		from = w.peerOthers
	case api.Records:
		from = w.records
	default:
		from = w.others
	}
	if items <= modestItemsMax {
		return share{from.modest, items}
	}
	return share{from.large, min(items, w.largeItems)}
}

func (s share) take(ctx context.Context) error {
	if s.budget == nil {
		return nil
	}
	return s.budget.take(ctx, s.size)
}

func (s share) give() {
	if s.budget != nil {
		s.budget.give(s.size)
	}
}
