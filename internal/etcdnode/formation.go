package etcdnode

import (
	"fmt"
	"slices"

	"sazava/internal/settings"
)

// A move is what a voter with no data does next.
type move int

const (
	awaitMajority move = iota // too few voters answer to found a cluster
	awaitLeader               // a cluster exists, but has no quorum to admit this voter
	found
	join
)

// nextMove decides from the answers of all the voters, this one included.
func nextMove(self status, answers []answer) (move, error) {
	var empty, established, led int
	for _, a := range answers {
		switch {
		case a.status == nil:
		case !slices.Equal(a.Voters, self.Voters):
			return 0, fmt.Errorf("node %d at %q has %s, but the settings here give %s: %s",
				a.NodeID, a.address, describeVoters(a.Voters), describeVoters(self.Voters), votersAreFixed)
		case a.NodeID == self.NodeID && a.Process != self.Process:
			return 0, duplicate(self.NodeID, a.address)
		case a.HasLeader:
			led++
		case a.Established:
			established++
		default:
			// A founder counts as empty until its first election, or the
			// quickest would leave the others short of a majority.
			empty++
		}
	}
	switch {
	case led > 0:
		return join, nil
	case established > 0:
		return awaitLeader, nil
	case empty > len(answers)/2:
		return found, nil
	}
	return awaitMajority, nil
}

// sameBirth keeps a voter from a cluster that an empty majority founded in its
// absence. Raft would take the two for one, and mix their logs.
func sameBirth(dir *directory, answers []answer) error {
	for _, a := range answers {
		if own := dir.record.Birth; a.status != nil && own != "" && a.Birth != "" && a.Birth != own {
			return fmt.Errorf("the voter at %q is part of another cluster than the metadata in %q, as happens when most voters lose their data: "+
				"restore the wanted cluster's metadata on every voter, or give this node empty directories to join the other", a.address, dir.path)
		}
	}
	return nil
}

// ownAddress returns the voter's address at which this process answered, or ""
// if it is too early to tell. A node that is not reached there must not take
// the place of the one that is.
func ownAddress(self status, voters []settings.Voter, answers []answer) (string, error) {
	listed := listedAddress(self.NodeID, voters)
	for _, a := range answers {
		switch {
		case a.status == nil:
		case a.Process == self.Process && (listed == "" || listed == a.address):
			return a.address, nil
		case a.Process == self.Process:
			return "", fmt.Errorf("controller.quorum.voters puts node %d at %q, but it listens at %q", self.NodeID, listed, a.address)
		case a.NodeID == self.NodeID:
			return "", duplicate(self.NodeID, a.address)
		}
	}
	if len(silent(answers)) == 0 {
		return "", fmt.Errorf("node %d has the controller role, but other nodes answer at every voter's address: give it process.roles=broker", self.NodeID)
	}
	return "", nil
}

// listedAddress returns "" if the voters were given without their ids.
func listedAddress(nodeID int32, voters []settings.Voter) string {
	for _, voter := range voters {
		if voter.ID == nodeID {
			return voter.Address()
		}
	}
	return ""
}

func duplicate(nodeID int32, address string) error {
	return fmt.Errorf("node.id %d is in use by the voter at %q: give each node its own", nodeID, address)
}
