package broker

import (
	"net/netip"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/protocol"
	"sazava/protocol/peer"
)

// peerClaim returns the claim of a caller that came the way that brokers do.
func (b *Broker) peerClaim(call *protocol.Call) (claim peer.Claim, made bool) {
	claim, made = call.PeerClaim()
	return claim, made && call.Listener == b.static.InterBrokerListener
}

// fromBroker reports whether the caller has proved that it is a registered broker.
func (b *Broker) fromBroker(call *protocol.Call) bool {
	claim, made := b.peerClaim(call)
	return made && claim.Holds(b.controller.Latest())
}

// fromReplica reports whether a fetch in the name of a replica comes from that replica.
func (b *Broker) fromReplica(call *protocol.Call, req *kmsg.FetchRequest) bool {
	replica, brokerEpoch := replicaOf(req)
	claim, made := b.peerClaim(call)
	return made && claim.HoldsForFetch(b.controller.Latest(), replica, brokerEpoch)
}

// replicaOf returns a negative id for a consumer's fetch.
func replicaOf(req *kmsg.FetchRequest) (id int32, brokerEpoch int64) {
	const withReplicaState = 15
	if req.Version >= withReplicaState {
		return req.ReplicaState.ID, req.ReplicaState.Epoch
	}
	return req.ReplicaID, -1
}

// checkProof turns away the greeting of a broker whose registration has not
// arrived here yet. It dials again, and so is never taken for a client.
func (b *Broker) checkProof(call *protocol.Call) *kerr.Error {
	if claim, made := call.PeerClaim(); made && claim.Proof != "" && !claim.Holds(b.controller.Latest()) {
		return kerr.BrokerNotAvailable
	}
	return nil
}

// mayBePeer keeps the brokers' share of memory, and their freedom to idle, from a client that only borrows their id.
func (b *Broker) mayBePeer(principal string, address netip.Addr, claim peer.Claim) bool {
	return claim.Holds(b.controller.Latest()) && b.accessOf(principal, address).hasOnCluster(clusterAction)
}

// reportUnproven records the refusal of a request that only a registered broker may send.
func (b *Broker) reportUnproven(call *protocol.Call, key kmsg.Key) {
	b.monitor.metrics.CountUnproven()
	// A broker whose registration has just begun or ended is refused for a moment too, which is no trouble.
	if claim, made := b.peerClaim(call); !made || claim.Proof == "" && b.image().Level() >= metadata.Level2 {
		b.authentication.posing.Note(time.Now(), key.Name()+" from "+call.RemoteAddr.Addr().String())
	}
	b.authentication.unprovenLog.Info().Stringer("remote", call.RemoteAddr).Str("api", key.Name()).
		Str("client_id", call.ClientID[:min(len(call.ClientID), loggedTextMax)]).
		Msg("refused a broker's request from a caller that has not proved a registration")
}
