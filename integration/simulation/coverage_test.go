package simulation

import (
	"fmt"
	"slices"
	"strings"

	"sazava/internal/metadata"
)

// A path is something that the seeds must reach, or the checks would prove little.
type path int

const (
	steps path = iota
	messagesLost
	messagesLate
	leasesExpired
	lateEtcdRequests
	writesRefused
	controllers
	deposedControllerWrites
	isrElections
	elrElections
	bestLogElections
	permittedLosses
	isrShrinks
	isrExpansions
	reassignments
	proposalsRefused
	offlineReplicas
	resyncs
	logsMended
	resignations
	cleanStops
	truncations
	logsReset
	acknowledgements
	duplicatesDropped
	writesFenced
	coordinatorLoads
	coordinatorReloads
	transactionsCommitted
	transactionsAborted
	transactionTimeouts
	classicRebalances
	consumerRebalances
	groupMigrations
	membersExpelled
	commitsFenced
	topicsDeleted
	transactionsOrphaned
	markersDropped
	offsetsRemoved
	writesWithoutRoom
	logsPutOff
	fullLeadersReplaced
	fullDisksOutlived
	journalSyncs
	segmentsOffloaded
	restartsAboveCopies
	deposedStoreWrites
	remoteReads
	pathCount
)

func (p path) String() string {
	return [pathCount]string{
		"steps", "messages lost", "messages late", "leases expired", "late etcd requests", "etcd writes refused", "controllers",
		"writes of deposed controllers", "elections from the ISR", "elections from the ELR", "best-log elections",
		"losses beyond min ISR", "ISR shrinks", "ISR expansions", "reassignments", "proposals refused", "replicas gone offline",
		"replicas that stepped out", "logs mended", "resignations", "clean stops", "truncations", "logs begun anew", "acknowledgements", "duplicates dropped",
		"writes fenced", "coordinator loads", "coordinator reloads", "transactions committed", "transactions aborted",
		"transaction timeouts", "classic assignments", "epochs of the consumer protocol", "groups that changed protocol", "members expelled",
		"commits of former owners refused", "topics deleted", "deletions under an open transaction", "markers for deleted topics",
		"offsets of deleted topics removed", "appends refused by a full disk", "logs that a full disk put off", "full leaders replaced",
		"runs that ended beside a full disk", "syncs of a journal", "segments that left a disk", "replicas begun above the copies",
		"changes of the store by deposed leaders", "reads from the store",
	}[p]
}

type coverage [pathCount]int

func (c *coverage) String() string {
	var text strings.Builder
	for p, count := range c {
		fmt.Fprintf(&text, "\n%12d %v", count, path(p))
	}
	return text.String()
}

func (c *coverage) count(p path, happened bool) {
	if happened {
		c[p]++
	}
}

func (c *coverage) transition(was, is *metadata.Partition) {
	elected := is.Leader != was.Leader && is.Leader != metadata.NoLeader
	c.count(isrElections, elected && slices.Contains(was.ISR, is.Leader))
	c.count(elrElections, elected && slices.Contains(was.ELR, is.Leader))
	c.count(bestLogElections, elected && is.Election == metadata.BestLogElection)
	c.count(fullLeadersReplaced, elected && slices.Contains(is.Full, was.Leader))
	c.count(isrShrinks, len(is.ISR) < len(was.ISR))
	c.count(isrExpansions, !elected && len(is.ISR) > len(was.ISR))
	c.count(reassignments, was.IsReassigning() && !is.IsReassigning())
}

func (c *coverage) proposal(kind metadata.ProposalKind, accepted bool) {
	c.count(proposalsRefused, !accepted)
	c.count(offlineReplicas, accepted && kind == metadata.ProposeOffline)
	c.count(resyncs, accepted && kind == metadata.ProposeResync)
	c.count(resignations, accepted && kind == metadata.ProposeResign)
}
