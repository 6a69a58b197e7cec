package etcdnode

import (
	"fmt"
	"slices"
	"strings"

	"sazava/internal/settings"
)

// discoveredVotersMax is how many of the nodes that find one another without a list become voters.
const discoveredVotersMax = 3

// A move is what a controller with no metadata does next.
type move int

const (
	awaitAll     move = iota // a listed voter does not answer, and may hold the only copy
	awaitLeader              // a cluster exists, but has no quorum to admit this voter
	awaitBackup              // the metadata is lost, and a voter holds data that goes with it
	awaitFounder             // another voter is to found the cluster
	found
	join
)

// nextMove decides from the answers of the voters, in the order that all nodes agree on.
func nextMove(self status, answers []answer) (move, error) {
	if err := checkUnique(self, answers); err != nil {
		return 0, err
	}
	anyHas := func(has func(*status) bool) bool {
		return slices.ContainsFunc(answers, func(a answer) bool { return a.status != nil && has(a.status) })
	}
	switch {
	case anyHas(func(s *status) bool { return s.HasLeader }):
		return join, nil
	case anyHas(func(s *status) bool { return s.Established }):
		return awaitLeader, nil
	case len(silent(answers)) > 0:
		return awaitAll, checkSameList(self, answers)
	}
	founder := slices.MaxFunc(answers, func(a, b answer) int { return slices.Compare(a.Seed, b.Seed) })
	switch err := checkSameList(self, answers); {
	case err != nil:
		return 0, err
	case founder.Seed == nil && anyHas(func(s *status) bool { return s.HasData }):
		return awaitBackup, nil
	case founder.Process != self.Process:
		return awaitFounder, nil
	}
	return found, nil
}

func checkUnique(self status, answers []answer) error {
	for _, a := range answers {
		if a.status != nil && a.NodeID == self.NodeID && a.Process != self.Process {
			return duplicate(self.NodeID, a.address)
		}
	}
	return nil
}

// checkSameList keeps empty voters with different lists from founding a cluster each.
func checkSameList(self status, answers []answer) error {
	for _, a := range answers {
		if a.status != nil && len(a.Voters) > 1 && len(self.Voters) > 1 && !slices.Equal(a.Voters, self.Voters) {
			return fmt.Errorf("node %d at %q lists the voters %q, and this node %q: give the voters of a new cluster the same list",
				a.NodeID, a.address, strings.Join(a.Voters, ","), strings.Join(self.Voters, ","))
		}
	}
	return nil
}

// sameBirth keeps a voter from another cluster that has taken its voters' addresses. Raft could take the two for one.
func sameBirth(own, path string, answers []answer) error {
	for _, a := range answers {
		if a.status != nil && own != "" && a.Birth != "" && a.Birth != own {
			return fmt.Errorf("the voter at %q is part of another cluster than the metadata in %q: "+
				"correct the list of voters, or give one of the two nodes empty directories to join the other", a.address, path)
		}
	}
	return nil
}

// ownAddress returns the listed address at which this process answered, or "". A node
// that is not reached there must not take the place of the one that is.
func ownAddress(self status, voters []settings.Voter, answers []answer) (string, error) {
	listed := listedAddress(self.NodeID, voters)
	for _, voter := range voters {
		i := slices.IndexFunc(answers, func(a answer) bool { return a.address == voter.Address() })
		switch {
		case i < 0 || answers[i].status == nil || answers[i].Process != self.Process:
		case listed == "" || listed == voter.Address():
			return voter.Address(), nil
		default:
			return "", fmt.Errorf("controller.quorum.voters puts node %d at %q, but it listens at %q", self.NodeID, listed, voter.Address())
		}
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
	return finalError{fmt.Errorf("node.id %d is in use by the voter at %q: give each node its own", nodeID, address)}
}

// A finalError is not worth another try.
type finalError struct{ error }

// A candidacy is what decides whether a controller with no metadata becomes a voter of a cluster that runs.
type candidacy struct {
	// stored is set if a member has its name or address: its earlier self, or one that a command has added for it.
	stored bool
	// wanted is set if the settings list it, or let it join by itself.
	wanted, removed, discovered bool
	voters                      int
}

func (c candidacy) votes() bool {
	if c.discovered {
		return c.stored || !c.removed && c.voters < discoveredVotersMax
	}
	return c.stored || c.wanted && !c.removed
}
