// Package spec holds what the layers below the handlers must know of an API.
//
// # Invariants
//
//   - The values come from the API table. Nothing here names an API, except to read its requests.
package spec

import "github.com/twmb/franz-go/pkg/kmsg"

// An API is the versions of one request that are served, and what it costs.
type API struct {
	// Min and Max are both served.
	Min, Max int16
	// Parks is set if it may wait for other requests, and so must leave them its share of the budgets.
	Parks bool
	// Records is set if it carries records, which never wait behind requests that wait for etcd.
	Records bool
	// Lists is set if a short request may get a reply as long as the cluster is large.
	Lists bool
	// Bootstraps is set if clients begin by asking it for everything, which has a budget of its own.
	Bootstraps bool
	// ItemWeight is how many items the answer to one of its items is worth. Zero means one.
	ItemWeight int
}

// ReplicaOf returns the replica in whose name a fetch is made. A follower's id is not negative.
func ReplicaOf(req *kmsg.FetchRequest) (id int32, brokerEpoch int64) {
	const withReplicaState = 15
	if req.Version >= withReplicaState {
		return req.ReplicaState.ID, req.ReplicaState.Epoch
	}
	return req.ReplicaID, -1
}
