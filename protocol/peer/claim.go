package peer

import (
	"crypto/subtle"

	"sazava/internal/metadata"
)

// A Claim is what a connection says of the broker behind it.
type Claim struct {
	Broker int32
	// Proof is the random Process of the broker's registration, which only those
	// who may read the metadata know. A broker of Level1 sends none.
	Proof string
}

// Holds reports whether the claim comes from the process that is registered. A
// broker of Level1 is taken at its word.
func (c Claim) Holds(image *metadata.Image) bool {
	registered := image.Broker(c.Broker)
	switch {
	case registered == nil:
		return false
	case c.Proof == "":
		return registered.Level < metadata.Level2
	}
	return subtle.ConstantTimeCompare([]byte(c.Proof), []byte(registered.Process)) == 1
}

// HoldsForFetch is Holds for a fetch in the name of a replica. The broker epoch
// is all that a follower of Level1 can show.
func (c Claim) HoldsForFetch(image *metadata.Image, replica int32, brokerEpoch int64) bool {
	return c.Broker == replica && c.Holds(image) && (c.Proof != "" || image.Broker(replica).Epoch == brokerEpoch)
}
