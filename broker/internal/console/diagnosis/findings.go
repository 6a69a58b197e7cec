package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// stallMin is several of the usual five seconds between commits.
	stallMin = 20 * time.Second
	// slowRebalanceMin is above group.initial.rebalance.delay.ms, and the heartbeat interval.
	slowRebalanceMin = 10 * time.Second
	trendMin         = 30 * time.Second
	// churnMin is how many rebalances within memory are too many.
	churnMin   = 3
	namesShown = 3
)

// A Severity says how much a Finding matters.
type Severity string

// The severities, worst first.
const (
	Problem Severity = "problem"
	Warning Severity = "warning"
	Note    Severity = "note"
	Fine    Severity = "fine"
)

// A Finding is one thing to say about a group.
type Finding struct {
	Severity Severity `json:"severity"`
	Title    string   `json:"title"`
	Detail   string   `json:"detail"`
	// Record, if set, is where the group stands still.
	Record *Partition `json:"record,omitempty"`
}

// Findings returns at least one, with the worst first.
func (w *Watch) Findings() []Finding {
	if findings := w.notReady(); findings != nil {
		return findings
	}
	loops := w.loops()
	findings := slices.Concat(w.aboutLoops(loops), w.aboutSilence(loops), w.slowRebalance(), w.aboutPartitions(loops))
	// Any such problem explains a growing lag, and more consumers would not help.
	if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Problem }) {
		findings = append(findings, w.aboutProgress()...)
	}
	if len(loops) == 0 {
		findings = append(findings, w.churn()...)
	}
	findings = append(findings, w.aboutMembers()...)
	order := []Severity{Problem, Warning, Note}
	slices.SortStableFunc(findings, func(a, b Finding) int { return slices.Index(order, a.Severity) - slices.Index(order, b.Severity) })
	if len(findings) > 0 && findings[0].Severity != Note {
		return findings
	}
	verdict := w.verdict()
	if w.now.Shared {
		verdict = sharedVerdict(verdict)
	}
	return append([]Finding{verdict}, findings...)
}

func found(severity Severity, title, format string, args ...any) []Finding {
	return []Finding{{Severity: severity, Title: title, Detail: fmt.Sprintf(format, args...)}}
}

// The titles of the verdicts that a share group explains in other words.
const unknownLag, upToDate, recordsWait, consuming = "The lag is not known", "Up to date", "Records wait", "Consuming"

// verdict describes a group in which nothing wrong has been seen.
func (w *Watch) verdict() Finding {
	switch lag := w.now.Lag(); {
	case w.now.rebalancing():
		return Finding{Severity: Note, Title: "Rebalancing", Detail: "Partitions are being handed out, which usually takes a few seconds."}
	case lag == 0 && w.now.Uncounted() > 0:
		return Finding{Severity: Note, Title: unknownLag, Detail: "Some partitions have records and no commit, or a leader that did not answer."}
	case len(w.now.Members) == 0 && lag == 0:
		return Finding{Severity: Fine, Title: "Idle", Detail: "The group has no members, and no records wait for it."}
	case lag == 0:
		return Finding{Severity: Fine, Title: upToDate, Detail: "No records wait beyond the committed offsets."}
	case w.consumed == 0:
		return Finding{Severity: Note, Title: recordsWait, Detail: "No commit has been seen since this page began to watch. If none comes, it will say why."}
	}
	return Finding{Severity: Fine, Title: consuming, Detail: "The committed offsets are moving."}
}

func (w *Watch) slowRebalance() []Finding {
	lasted := w.now.At.Sub(w.stateSince).Round(time.Second)
	if !w.now.rebalancing() || lasted < slowRebalanceMin {
		return nil
	}
	const title = "A rebalance is not finishing"
	switch holders := w.members(func(m Member) bool { return m.Revoking > 0 }); {
	case w.now.State == "PreparingRebalance":
		return found(Problem, title, "For %v the group has waited for every member to join again. "+
			"The wait ends when the missing member's max.poll.interval.ms or session.timeout.ms runs out.", lasted)
	case w.now.State == "CompletingRebalance":
		return found(Problem, title, "All members joined %v ago, and the one that leads has not sent the assignment. Its log may say why.", lasted)
	case len(holders) > 0:
		return found(Problem, title, "For %v the group has waited for %s to give up partitions. A consumer does that when it next polls.", lasted, list(holders))
	}
	return found(Warning, title, "For %v some members have not taken up their new assignment. Each does so with its next heartbeat.", lasted)
}

// A trouble is why one partition is not being consumed.
type trouble int

const (
	untroubled trouble = iota
	offline
	beyondEnd
	deleted
	transaction
	stalled
	neverCommitted
	unowned
	neverRead
)

func (w *Watch) waited(p Partition) time.Duration {
	if since, ok := w.waitingSince[p.name()]; ok {
		return w.now.At.Sub(since).Round(time.Second)
	}
	return 0
}

func (w *Watch) troubleOf(p Partition, loops map[string][]*run) trouble {
	switch {
	case p.Offline:
		return offline
	case p.End == Unknown:
		return untroubled
	case p.Committed > p.End:
		return beyondEnd
	case p.Committed != Unknown && p.Committed < p.Start:
		return deleted
	case p.uncommitted() > 0 && len(w.now.Members) == 0 && w.consumed == 0:
		return neverRead
	case w.waited(p) < stallMin || w.now.rebalancing() || len(w.now.Members) == 0 || w.ownerIsAbsent(p, loops):
		return untroubled
	case p.Owner == "":
		return unowned
	case p.Stable != Unknown && p.Stable < p.End && max(p.Committed, p.Start) >= p.Stable-1: // a marker may lie between
		return transaction
	case p.Committed == Unknown:
		return neverCommitted
	}
	return stalled
}

func (w *Watch) aboutPartitions(loops map[string][]*run) (findings []Finding) {
	var troubled [neverRead + 1][]Partition
	for _, p := range w.now.Partitions {
		t := w.troubleOf(p, loops)
		troubled[t] = append(troubled[t], p)
	}
	for t := offline; t <= neverRead; t++ {
		if len(troubled[t]) > 0 {
			findings = append(findings, w.explain(t, troubled[t])...)
		}
	}
	return findings
}

// explain names the partitions, and goes into detail about the one furthest behind.
func (w *Watch) explain(t trouble, partitions []Partition) []Finding {
	slices.SortStableFunc(partitions, func(a, b Partition) int { return cmp.Compare(b.Lag()+b.uncommitted(), a.Lag()+a.uncommitted()) })
	var names []string
	for _, p := range partitions {
		names = append(names, p.name().String())
	}
	p, all := partitions[0], list(names)
	if findings := w.explainShared(t, p, all); w.now.Shared && findings != nil {
		return findings
	}
	owner := list(w.members(func(m Member) bool { return m.ID == p.Owner }))
	switch t {
	case offline:
		return found(Problem, "No leader for "+all, "Nothing can be read there until a broker with an in-sync replica is back.")
	case beyondEnd:
		return found(Warning, "Committed beyond the end of "+all, "The group stands at offset %d of %s, which ends at %d. The log was cut short, or the offset was set by hand. "+
			"A consumer that starts there jumps as its auto.offset.reset says.", p.Committed, p.name(), p.End)
	case deleted:
		return found(Problem, "Records were deleted unread from "+all, "The group stands at offset %d of %s, which now starts at %d. "+
			"A consumer that starts there jumps as its auto.offset.reset says. Consume sooner, or raise the topic's retention.", p.Committed, p.name(), p.Start)
	case transaction:
		return found(Problem, "An open transaction holds back "+all, "A transaction that began at offset %d of %s has not ended, and read_committed consumers cannot pass it. "+
			"Its producer must commit or abort, or reach its transaction.timeout.ms.", p.Stable, p.name())
	case neverCommitted:
		return found(Warning, "Nothing was ever committed in "+all, "%s owns %s, which has records, and has committed nothing in %v. "+
			"It may have started at the end and seen nothing new, or keep its offsets elsewhere, or fail on its first record.", owner, p.name(), w.waited(p))
	case unowned:
		return found(Warning, "No member owns "+all, "Records wait there, and the group's assignment leaves that out. If it no longer reads that topic, delete its offsets.")
	case neverRead:
		return found(Warning, "Nothing was ever committed in "+all, "The group has no members, and %s holds %d records that its lag does not count. "+
			"The next consumer reads them or skips them, as its auto.offset.reset says.", p.name(), p.uncommitted())
	}
	return w.explainStall(p, all, owner)
}

func (w *Watch) explainStall(p Partition, all, owner string) []Finding {
	severity, seen := Problem, fmt.Sprintf("%s has not committed past offset %d of %s for %v", owner, p.Committed, p.name(), w.waited(p))
	switch {
	case p.Lag() > 1:
		seen += fmt.Sprintf(", and %d records wait.", p.Lag())
	case p.Last == Record:
		seen += ", which is the last record."
	default:
		severity, seen = Warning, seen+". That is the last offset, and harmless if it is the marker that ends a transaction."
	}
	if m := w.witnessed(p.Owner); !m.Heard.IsZero() {
		seen += fmt.Sprintf(" Its last heartbeat came %v ago. Only its own log can say whether it is failing, blocked, or just not committing.", w.silence(m))
	}
	return []Finding{{Severity: severity, Title: "Stuck on " + all, Detail: seen, Record: &p}}
}

func (w *Watch) aboutProgress() []Finding {
	if len(w.samples) == 0 {
		return nil
	}
	last := w.samples[len(w.samples)-1]
	recent := w.samples[slices.IndexFunc(w.samples, func(s Sample) bool { return last.UnixMilli-s.UnixMilli <= 2*trendMin.Milliseconds() }):]
	span := time.Duration(last.UnixMilli-recent[0].UnixMilli) * time.Millisecond
	consumed, growth := last.Consumed-recent[0].Consumed, last.Lag-recent[0].Lag
	if lag := w.now.Lag(); len(w.now.Members) == 0 && lag > 0 && consumed == 0 {
		findings := found(Warning, "Nobody is consuming", "The group has no members, and its lag is %d. Start a consumer with this group id.", lag)
		if !w.now.Shared {
			findings[0].Detail += " One that assigns its own partitions is no member, and shows here when it commits."
		}
		return findings
	}
	// Lag is a sawtooth between commits. It grows only if its low points pass its earlier peaks.
	byLag := func(a, b Sample) int { return cmp.Compare(a.Lag, b.Lag) }
	third := len(recent) / 3
	if span < trendMin || consumed == 0 || third == 0 || slices.MinFunc(recent[len(recent)-third:], byLag).Lag <= slices.MaxFunc(recent[:third], byLag).Lag {
		return nil
	}
	advice := "Add consumers, or make them faster."
	if len(w.now.Members) >= len(w.now.Partitions) && !w.now.Shared {
		advice = "There are as many members as partitions, so make them faster, or add partitions and then consumers."
	}
	return found(Warning, "Falling behind", "About %.0f records a second arrive, and the group gets through %.0f. %s",
		float64(consumed+growth)/span.Seconds(), float64(consumed)/span.Seconds(), advice)
}

func (w *Watch) aboutMembers() (findings []Finding) {
	if missing := w.now.MissingTopics; len(missing) > 0 {
		findings = found(Warning, "Subscribed to a topic that is not there", "Members ask for %s. No such topic exists, or you may not see it.", list(missing))
	}
	// A share group's members share partitions, and do not wait for one another.
	if w.now.Shared || w.now.rebalancing() || len(w.now.Partitions) == 0 {
		return findings
	}
	if idle := w.members(func(m Member) bool { return m.Assigned == 0 && len(m.Standby) == 0 }); len(idle) > 0 {
		findings = append(findings, found(Note, "Some members have nothing to do", "No partition is left for %s: a partition is read by one member at a time.", list(idle))...)
	}
	if len(w.members(func(m Member) bool { return !slices.Equal(m.Topics, w.now.Members[0].Topics) })) > 0 {
		findings = append(findings, found(Note, "Members subscribe to different topics",
			"If they are different applications, give each its own group id: a restart of one now rebalances all.")...)
	}
	return findings
}

func (m Member) name() string {
	return fmt.Sprintf("%q on %s", cmp.Or(m.Instance, m.Client), m.Host)
}

func (w *Watch) members(chosen func(Member) bool) (names []string) {
	for _, m := range w.now.Members {
		if chosen(m) {
			names = append(names, m.name())
		}
	}
	return names
}

func list(names []string) string {
	if len(names) > namesShown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
	}
	return strings.Join(names, ", ")
}
