package api

import (
	"net/netip"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/protocol/peer"
	"sazava/protocol/spec"
)

// peerClaim returns the claim of a caller that came the way that brokers do.
func (s *Server) peerClaim(call *protocol.Call) (claim peer.Claim, made bool) {
	claim, made = call.PeerClaim()
	return claim, made && call.Listener == s.Static.InterBrokerListener
}

// fromBroker reports whether the caller has proved that it is a registered broker.
func (s *Server) fromBroker(call *protocol.Call) bool {
	claim, made := s.peerClaim(call)
	return made && claim.Holds(s.Controller.Latest())
}

// fromReplica reports whether a fetch in the name of a replica comes from that replica.
func (s *Server) fromReplica(call *protocol.Call, req *kmsg.FetchRequest) bool {
	replica, brokerEpoch := spec.ReplicaOf(req)
	claim, made := s.peerClaim(call)
	return made && claim.HoldsForFetch(s.Controller.Latest(), replica, brokerEpoch)
}

// checkProof turns away the greeting of a broker whose registration has not
// arrived here yet. It dials again, and so is never taken for a client.
func (s *Server) checkProof(call *protocol.Call) *kerr.Error {
	if claim, made := call.PeerClaim(); made && claim.Proof != "" && !claim.Holds(s.Controller.Latest()) {
		return kerr.BrokerNotAvailable
	}
	return nil
}

// MayBePeer keeps the brokers' share of memory, and their freedom to idle, from a client that only borrows their id.
func (s *Server) MayBePeer(principal string, address netip.Addr, claim peer.Claim) bool {
	return claim.Holds(s.Controller.Latest()) && s.Authorizer.accessOf(principal, address).hasOnCluster(acl.ClusterAction)
}

// reportUnproven records the refusal of a request that only a registered broker may send.
func (s *Server) reportUnproven(call *protocol.Call, key kmsg.Key) {
	s.Metrics.CountUnproven()
	// A broker whose registration has just begun or ended is refused for a moment too, which is no trouble.
	if claim, made := s.peerClaim(call); !made || claim.Proof == "" && s.image().Level() >= metadata.Level2 {
		s.Posing.Note(time.Now(), key.Name()+" from "+call.RemoteAddr.Addr().String())
	}
	s.unprovenLog.Info().Stringer("remote", call.RemoteAddr).Str("api", key.Name()).
		Str("client_id", call.ClientID[:min(len(call.ClientID), loggedTextMax)]).
		Msg("refused a broker's request from a caller that has not proved a registration")
}

func (c *connection) isBroker(kmsg.Request) bool { return c.server.fromBroker(c.call) }

// claimsAsLeader holds for AddPartitionsToTxn from v4 on, which only brokers send.
func (c *connection) claimsAsLeader(req kmsg.Request) bool {
	return req.GetVersion() >= 4 && c.isBroker(req)
}

func (c *connection) fetchesAsReplica(req kmsg.Request) bool {
	fetch, ok := req.(*kmsg.FetchRequest)
	return ok && c.server.fromReplica(c.call, fetch)
}
