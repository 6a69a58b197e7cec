package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sazava/internal/extension"
)

const (
	// silenceMin is twice the longest of the clients' default intervals between heartbeats.
	silenceMin = 10 * time.Second
	// runsMin is how many runs of one client, each after the end of the last, make a loop.
	runsMin = 3
	// loopRest is above the usual session timeout, which a member that dies holds the next one up for.
	loopRest = 90 * time.Second
	// rebalancesPerChange is what a cooperative assignor needs: one to take partitions away, and one to hand them on.
	rebalancesPerChange = 2
	// wentSilent is no cause of the coordinator's: the member has not timed out yet.
	wentSilent extension.Cause = "went silent"
)

func nameOf(m extension.Member) string {
	return Member{Instance: m.Instance, Client: m.Client, Host: strings.TrimPrefix(m.Host, "/")}.name()
}

// history is empty if the coordinator gave none.
func (w *Watch) history() extension.GroupHistory {
	return *cmp.Or(w.now.History, new(extension.GroupHistory))
}

func (w *Watch) recentChanges() []extension.MemberChange {
	h := w.history()
	return slices.DeleteFunc(slices.Clone(h.Changes), func(c extension.MemberChange) bool { return h.Now.Sub(c.At) > memory })
}

// silence is 0 where it is not known.
func (w *Watch) silence(m extension.Member) time.Duration {
	if m.Heard.IsZero() {
		return 0
	}
	return w.history().Now.Sub(m.Heard).Round(time.Second)
}

func (w *Watch) witnessed(id string) extension.Member {
	members := w.history().Members
	if i := slices.IndexFunc(members, func(m extension.Member) bool { return m.ID == id }); i >= 0 {
		return members[i]
	}
	return extension.Member{}
}

// A run is a member from its join to its last sign of life. One that goes on has no end.
type run struct {
	joined time.Time
	end    extension.MemberChange
}

// runs returns those that began within memory, by their clients' names.
func (w *Watch) runs() map[string][]*run {
	byName, open := map[string][]*run{}, map[string]*run{}
	for _, c := range w.recentChanges() {
		if c.Cause == extension.Joined {
			open[c.ID] = &run{joined: c.At}
			byName[nameOf(c.Member)] = append(byName[nameOf(c.Member)], open[c.ID])
		} else if r := open[c.ID]; r != nil {
			if r.end = c; c.Cause == extension.TimedOut {
				r.end.At = cmp.Or(c.Asked, c.Heard)
			}
			delete(open, c.ID)
		}
	}
	for _, m := range w.history().Members {
		if r := open[m.ID]; r != nil && w.silence(m) >= silenceMin {
			r.end = extension.MemberChange{Member: m, At: cmp.Or(m.Asked, m.Heard), Cause: wentSilent}
		}
	}
	return byName
}

// inSuccession returns the most runs of which each began after the end of the last. So
// consumers that share a name count once if they are stopped together, and twice if they are rolled.
func inSuccession(runs []*run) (chain []*run) {
	goesOn := func(r *run) int {
		if r.end.Cause == "" {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Or(goesOn(a)-goesOn(b), a.end.At.Compare(b.end.At)) })
	for _, r := range runs {
		if last := len(chain) - 1; last < 0 || goesOn(chain[last]) == 0 && !r.joined.Before(chain[last].end.At) {
			chain = append(chain, r)
		}
	}
	return chain
}

// loops returns the runs of the clients that keep joining anew.
func (w *Watch) loops() map[string][]*run {
	loops := map[string][]*run{}
	for name, runs := range w.runs() {
		if chain := inSuccession(runs); len(chain) >= runsMin && w.history().Now.Sub(chain[len(chain)-1].joined) < loopRest {
			loops[name] = chain
		}
	}
	return loops
}

func (w *Watch) aboutLoops(loops map[string][]*run) (findings []Finding) {
	for _, name := range slices.Sorted(maps.Keys(loops))[:min(len(loops), namesShown)] {
		chain := loops[name]
		seen := fmt.Sprintf("%s has joined at least %d times in %v", name, len(chain), w.history().Now.Sub(chain[0].joined).Round(time.Second))
		findings = append(findings, found(Problem, "A member keeps joining anew", "%s. %s", seen, explainEnd(chain[len(chain)-2].end, chain[len(chain)-3].end))...)
	}
	return findings
}

// explainEnd tells how a run ended, given how the one before it did.
func explainEnd(end, earlier extension.MemberChange) string {
	switch {
	case end.Cause == extension.TimedOut || end.Cause == wentSilent:
		return "Last time its heartbeats stopped without a leave, as when a process is killed, crashes or is cut off. Its own log says which."
	case end.Cause == extension.Replaced:
		return "Last time it came back without having left, as when its process is restarted, or when two processes have the same group.instance.id."
	case end.Cause == extension.TooSlow:
		return "Last time it was removed for holding up a rebalance. A consumer takes part in one only when it polls."
	case strings.Contains(end.Said, "poll timeout"):
		return fmt.Sprintf("Last time it left, and said %q. Lower max.poll.records, or raise max.poll.interval.ms.", end.Said)
	case end.Said != "":
		return fmt.Sprintf("Last time it %s, and said %q.", end.Cause, end.Said)
	case end.ID == earlier.ID:
		return "It leaves by itself, and comes back with the same member id, so its process has not restarted."
	}
	return fmt.Sprintf("Last time it %s, and gave no reason.", end.Cause)
}

// aboutSilence names the members that the group still waits for, and that are not in a loop.
func (w *Watch) aboutSilence(loops map[string][]*run) (findings []Finding) {
	var silent, away []extension.Member
	for _, m := range w.history().Members {
		switch {
		case loops[nameOf(m)] != nil:
		case m.Away:
			away = append(away, m)
		case w.silence(m) >= silenceMin:
			silent = append(silent, m)
		}
	}
	if len(silent) > 0 {
		findings = found(Problem, "A member has gone silent", "%s has sent no heartbeat for %v, and has not left. It keeps its partitions until its session of %v is over.",
			names(silent), w.silence(silent[0]), silent[0].Session)
	}
	if len(away) > 0 {
		findings = append(findings, found(Warning, "A static member is away", "%s has left, and keeps its partitions until it is back or its session of %v is over.", names(away), away[0].Session)...)
	}
	return findings
}

func names(members []extension.Member) string {
	var all []string
	for _, m := range members {
		all = append(all, nameOf(m))
	}
	return list(all)
}

// ownerIsAbsent holds where another finding says why a partition stands still.
func (w *Watch) ownerIsAbsent(p Partition, loops map[string][]*run) bool {
	owner := w.witnessed(p.Owner)
	return owner.Away || w.silence(owner) >= silenceMin || owner.ID != "" && loops[nameOf(owner)] != nil
}

// churn counts what has happened, where no one client is to blame.
func (w *Watch) churn() []Finding {
	if w.now.Shared {
		return nil
	}
	counts := map[extension.Cause]int{}
	for _, c := range w.recentChanges() {
		counts[c.Cause]++
	}
	var ends []string
	for _, cause := range []extension.Cause{extension.Left, extension.TimedOut, extension.TooSlow, extension.Replaced, extension.Removed} {
		if counts[cause] > 0 {
			ends = append(ends, fmt.Sprint(counts[cause], " ", cause))
		}
	}
	severity := Note
	if counts[extension.TimedOut]+counts[extension.TooSlow] > 0 {
		severity = Warning
	}
	findings := w.restless()
	if len(ends) > 0 {
		findings = append(findings, found(severity, "Members have changed", "In the last %.0f minutes, %d joined, %s.", memory.Minutes(), counts[extension.Joined], strings.Join(ends, ", "))...)
	}
	return findings
}

// restless counts the rebalances that the last coming or going of a member does not explain.
func (w *Watch) restless() []Finding {
	rebalances := w.rebalances
	if changes := w.recentChanges(); len(changes) > 0 {
		// The coordinator has another clock, so only the change's age carries over.
		changed := w.now.At.Add(-w.history().Now.Sub(changes[len(changes)-1].At))
		rebalances = slices.DeleteFunc(slices.Clone(rebalances), changed.After)
		rebalances = rebalances[min(rebalancesPerChange, len(rebalances)):]
	}
	if len(rebalances) < churnMin {
		return nil
	}
	span := w.now.At.Sub(rebalances[0])
	seen := fmt.Sprintf("It has rebalanced at least %d times in %v", len(rebalances), span.Round(time.Second))
	if h := w.now.History; h != nil && h.Now.Sub(h.Since) > span {
		seen += ", and no member joined or left. That leaves the members' own requests, their subscriptions, and the topics that they subscribe to"
	}
	return found(Warning, "The group keeps rebalancing", "%s.", seen)
}
