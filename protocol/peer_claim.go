package protocol

import (
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/peer"
)

const (
	peerClientIDPrefix = "sazava-broker-"
	// proofTag is the tagged field of ApiVersions that carries a broker's proof. Kafka numbers its own from 0.
	proofTag      = 0x5a7a
	proofBytesMax = 64
)

// PeerClaim returns which broker the caller says that it is, if any.
func (c *Call) PeerClaim() (claim peer.Claim, made bool) {
	text, made := strings.CutPrefix(c.ClientID, peerClientIDPrefix)
	if !made {
		return claim, false
	}
	id, err := strconv.ParseInt(text, 10, 32)
	return peer.Claim{Broker: int32(id), Proof: c.proof}, err == nil
}

// takeProof keeps the proof that a broker's greeting carries.
func (c *Call) takeProof(req kmsg.Request) {
	if greeting, ok := req.(*kmsg.ApiVersionsRequest); ok {
		greeting.UnknownTags.Each(func(tag uint32, value []byte) {
			if tag == proofTag {
				c.proof = string(value[:min(len(value), proofBytesMax)])
			}
		})
	}
}
