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
	findings := slices.Concat(w.slowRebalance(), w.churn(), w.aboutPartitions())
	// Any such problem explains a growing lag, and more consumers would not help.
	if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Problem }) {
		findings = append(findings, w.aboutProgress()...)
	}
	findings = append(findings, w.aboutMembers()...)
	order := []Severity{Problem, Warning, Note}
	slices.SortStableFunc(findings, func(a, b Finding) int { return slices.Index(order, a.Severity) - slices.Index(order, b.Severity) })
	if len(findings) > 0 && findings[0].Severity != Note {
		return findings
	}
	return append([]Finding{w.verdict()}, findings...)
}

func found(severity Severity, title, format string, args ...any) []Finding {
	return []Finding{{Severity: severity, Title: title, Detail: fmt.Sprintf(format, args...)}}
}

// verdict describes a group in which nothing wrong has been seen.
func (w *Watch) verdict() Finding {
	switch lag := w.now.Lag(); {
	case w.now.rebalancing():
		return Finding{Severity: Note, Title: "Rebalancing", Detail: "Partitions are being handed out, which usually takes a few seconds."}
	case len(w.now.Members) == 0 && lag == 0:
		return Finding{Severity: Fine, Title: "Idle", Detail: "The group has no members, and no records wait for it."}
	case lag == 0:
		return Finding{Severity: Fine, Title: "Up to date", Detail: "No records wait beyond the committed offsets."}
	case w.consumed == 0:
		return Finding{Severity: Note, Title: "Records wait", Detail: "No commit has been seen since this page began to watch. If none comes, it will say why."}
	}
	return Finding{Severity: Fine, Title: "Consuming", Detail: "The committed offsets are moving."}
}

func (w *Watch) slowRebalance() []Finding {
	lasted := w.now.At.Sub(w.stateSince).Round(time.Second)
	if !w.now.rebalancing() || lasted < slowRebalanceMin {
		return nil
	}
	const title = "A rebalance is not finishing"
	switch holders := w.members(func(m Member) bool { return m.Revoking > 0 }); {
	case w.now.State == "PreparingRebalance":
		return found(Problem, title, "For %v the group has waited for every member to join again. One is busy between polls, or has died without leaving. "+
			"The wait ends when that member's max.poll.interval.ms or session.timeout.ms runs out.", lasted)
	case w.now.State == "CompletingRebalance":
		return found(Problem, title, "All members joined %v ago, and the one that leads has not sent the assignment. Look in its log for a failure of the assignor.", lasted)
	case len(holders) > 0:
		return found(Problem, title, "For %v the group has waited for %s to give up partitions. A consumer does that when it next polls, so it is probably busy or blocked.", lasted, list(holders))
	}
	return found(Warning, title, "For %v some members have not taken up their new assignment. They may have died without leaving, and are removed when their session runs out.", lasted)
}

func (w *Watch) churn() []Finding {
	if len(w.rebalances) < churnMin || w.now.Shared {
		return nil
	}
	const title = "The group keeps rebalancing"
	seen := fmt.Sprintf("It has rebalanced at least %d times in %v", len(w.rebalances), w.now.At.Sub(w.rebalances[0]).Round(time.Second))
	left, worst := map[string]int{}, ""
	for _, d := range w.departures {
		if left[d.member.name()]++; left[d.member.name()] > left[worst] {
			worst = d.member.name()
		}
	}
	switch {
	case left[worst] > 1:
		return found(Problem, title, "%s, and %s has dropped out %d times. Either it is restarting, or it takes longer than max.poll.interval.ms over one poll's records: "+
			"then lower max.poll.records, or raise the interval.", seen, worst, left[worst])
	case len(left) > 0:
		return found(Warning, title, "%s, as different members came and went. A rolling restart or an autoscaler does that. With group.instance.id set, a restart causes no rebalance.", seen)
	}
	return found(Warning, title, "%s, and no member was seen to leave. Members are being added, or are changing their subscriptions, or the topics that they subscribe to are changing.", seen)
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
	lastOffset
)

func (w *Watch) waited(p Partition) time.Duration {
	if since, ok := w.waitingSince[p.name()]; ok {
		return w.now.At.Sub(since).Round(time.Second)
	}
	return 0
}

func (w *Watch) troubleOf(p Partition) trouble {
	switch {
	case p.Offline:
		return offline
	case p.End == Unknown:
		return untroubled
	case p.Committed > p.End:
		return beyondEnd
	case p.Committed != Unknown && p.Committed < p.Start:
		return deleted
	case w.waited(p) < stallMin || w.now.rebalancing() || len(w.now.Members) == 0:
		return untroubled
	case p.Owner == "":
		return unowned
	case p.Stable != Unknown && p.Stable < p.End && max(p.Committed, p.Start) >= p.Stable-1: // a marker may lie between
		return transaction
	case p.Committed == Unknown:
		return neverCommitted
	case p.Lag() == 1:
		return lastOffset
	}
	return stalled
}

func (w *Watch) aboutPartitions() (findings []Finding) {
	var troubled [lastOffset + 1][]Partition
	for _, p := range w.now.Partitions {
		t := w.troubleOf(p)
		troubled[t] = append(troubled[t], p)
	}
	for t := offline; t <= lastOffset; t++ {
		if len(troubled[t]) > 0 {
			findings = append(findings, w.explain(t, troubled[t])...)
		}
	}
	return findings
}

// explain names the partitions, and goes into detail about the one furthest behind.
func (w *Watch) explain(t trouble, partitions []Partition) []Finding {
	slices.SortStableFunc(partitions, func(a, b Partition) int { return cmp.Compare(b.Lag(), a.Lag()) })
	var names []string
	for _, p := range partitions {
		names = append(names, p.name().String())
	}
	p, all := partitions[0], list(names)
	if findings := w.explainShared(t, p, all); w.now.Shared && findings != nil {
		return findings
	}
	owner := list(w.members(func(m Member) bool { return m.ID == p.Owner }))
	var findings []Finding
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
		return found(Warning, "No member owns "+all, "The group committed there before, and records wait. Its members no longer subscribe to that topic; if that is intended, delete those offsets.")
	case lastOffset:
		findings = found(Note, "One offset is left in "+all, "That is harmless if it is the marker that ends a transaction. If it is a record, %s has not got past it in %v.", owner, w.waited(p))
	default:
		findings = found(Problem, "Stuck on "+all, "%s is alive, but has not committed past offset %d of %s for %v, and %d records wait. "+
			"It may be failing on that record again and again, or be blocked, or not commit at all.", owner, p.Committed, p.name(), w.waited(p), p.Lag())
	}
	findings[0].Record = &p
	return findings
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
		return found(Warning, "Nobody is consuming", "The group has no members, and its lag is %d. Start a consumer with this group id. "+
			"One that assigns its own partitions is no member, and shows here when it commits.", lag)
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
	if w.now.rebalancing() || len(w.now.Partitions) == 0 {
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
