package etcdnode

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// enter returns once this node's member has a vote and a quorum, or once the node has found that it is to have no vote.
func (n *Node) enter(ctx context.Context) error {
	if n.directory.read().Established {
		if resumed, err := n.resume(ctx); resumed || err != nil {
			return err
		}
	}
	if err := n.loadSeed(); err != nil {
		return err
	}
	for waiting := newWaiting(n.log); ; {
		if entered, err := n.tryToEnter(ctx, waiting); entered || err != nil {
			return err
		}
		if err := waiting.pause(ctx); err != nil {
			return err
		}
	}
}

// resume runs the member that the directory holds. It is false if that is damaged, or has been removed.
func (n *Node) resume(ctx context.Context) (bool, error) {
	self, err := n.findSelf(ctx)
	if err != nil {
		return false, err
	}
	m, err := n.reopenMember(n.memberConfig(self))
	if m == nil {
		return false, err
	}
	if err = n.serveAndVote(ctx, m, self); errors.Is(err, errRemoved) {
		return false, n.giveUpVote()
	}
	return err == nil, err
}

// findSelf returns the address of a member that has data, and refuses one that must not run beside those who answer.
func (n *Node) findSelf(ctx context.Context) (string, error) {
	stored := n.directory.read()
	if stored.hasPeers() && stored.TLS != (n.link.tls != nil) {
		return "", fmt.Errorf("the voters of the metadata in %q use another protocol on the controller listener: put that back, or restore a backup on every voter", n.directory.path)
	}
	if only, ok := n.onlyVoter(); ok {
		return only, nil
	}
	answers := n.link.askAll(ctx, n.known())
	self, err := ownAddress(n.port.self, n.candidates(), answers)
	if err = errors.Join(err, checkUnique(n.port.self, answers), sameBirth(stored.Birth, n.directory.path, answers)); err != nil {
		return "", err
	}
	for _, a := range answers {
		if self == "" && a.status != nil && a.Process == n.port.self.Process {
			self = a.address
		}
	}
	self = n.addressOr(self)
	return self, n.checkOwnName(self)
}

// onlyVoter returns this node's address if it knows of no other voter. It then need not be able to reach itself.
func (n *Node) onlyVoter() (address string, ok bool) {
	listed := n.candidates()
	if len(listed) != 1 || n.directory.read().hasPeers() {
		return "", false
	}
	address = listed[0].Address()
	return address, listed[0].ID == n.settings.NodeID || address == n.settings.AdvertisedControllerListener.Address()
}

// addressOr returns this node's address, given where it has answered or "".
func (n *Node) addressOr(answered string) string {
	if listed := listedAddress(n.settings.NodeID, n.candidates()); listed != "" {
		return listed
	} else if answered != "" {
		return answered
	}
	return n.settings.AdvertisedControllerListener.Address()
}

// tryToEnter is for a node with no member. It is false while that has to wait.
func (n *Node) tryToEnter(ctx context.Context, waiting *waiting) (bool, error) {
	if only, ok := n.onlyVoter(); ok && n.client == nil {
		return true, n.foundAlone(ctx, only)
	}
	// A certificate that lacks the host would keep the node from reaching itself.
	listed := listedAddress(n.settings.NodeID, n.candidates())
	if err := n.checkOwnName(listed); listed != "" && err != nil {
		return false, err
	}
	answers, own := n.link.askAll(ctx, n.known()), n.port.status(nil)
	self, err := ownAddress(own, n.candidates(), answers)
	if err != nil {
		return false, err
	}
	next, err := nextMove(own, answers)
	switch {
	case err != nil:
		return false, err
	case next == join && (self != "" || listed == ""):
		err := n.joinIfWanted(ctx, self, answers)
		if _, final := errors.AsType[finalError](err); err == nil || final || n.directory.read().Established {
			return err == nil, err
		}
		waiting.say("waiting to be admitted by the voters", silent(answers), err)
	case next == found && n.client == nil:
		return true, n.found(ctx, n.addressOr(self))
	case next == awaitBackup && own.HasData:
		return false, n.errLost()
	default:
		waiting.say(reasonToWait(next), slices.Concat(silent(answers), established(answers)), nil)
	}
	return false, nil
}

func reasonToWait(next move) string {
	switch next {
	case awaitAll:
		return "waiting for every voter, since any of them may hold the metadata"
	case awaitLeader:
		return "this voter has no metadata, and waits for a majority that has; if that is lost, run `sazava metadata restore` on every voter that still has any"
	case awaitBackup:
		return "the metadata is lost: waiting for a voter on which `sazava metadata restore` has been run"
	case join:
		return "waiting to reach this node's own controller listener at its listed address"
	default:
		return "waiting for another voter to found the cluster"
	}
}

func established(answers []answer) (addresses []string) {
	for _, a := range answers {
		if a.status != nil && a.Established && !a.HasLeader {
			addresses = append(addresses, a.address)
		}
	}
	return addresses
}
