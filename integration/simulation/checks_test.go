package simulation

import (
	"fmt"
	"slices"

	"sazava/internal/metadata"
)

// A rule is one of the promises that are checked.
type rule string

const (
	electableHolds   rule = "electable replicas hold the committed log"
	logsAgree        rule = "logs agree below the watermark"
	enoughCopies     rule = "a commit has min ISR copies"
	bestLogWins      rule = "the best log wins"
	ackedOnce        rule = "acknowledged records are there once, in order"
	onlyController   rule = "only the controller governs"
	answersCommitted rule = "coordinators show only what is committed"
	atomicity        rule = "transactions are atomic"
	offsetsHold      rule = "committed offsets never go back"
	oneOwner         rule = "a partition has one owner in its group"
	deletedIsGone    rule = "a deleted topic leaves nothing to its successor"
	fullStepsOut     rule = "a full replica makes way for one with room"
	storeHolds       rule = "what has left a disk is in the store"
	progress         rule = "progress resumes"
)

// A violation ends a run, as a panic.
type violation struct {
	rule   rule
	detail string
}

func (v violation) Error() string { return fmt.Sprintf("broken: %s: %s", v.rule, v.detail) }

func (w *world) fail(r rule, format string, args ...any) {
	panic(violation{r, fmt.Sprintf(format, args...)})
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// The oracle knows what has ever been below a high watermark.
type oracle struct {
	parts [partitionCount]struct {
		committed entries
		dirty     bool
	}
	// overdrawn is set once min ISR brokers have lost records at the same time.
	overdrawn bool
	// forfeit is set by a best-log election after that, and ends all promises to clients.
	forfeit bool
	ledger
}

// mayLose reports whether the broker can lose records without any promise ending.
func (w *world) mayLose(n *node) bool {
	losing := 1
	for _, other := range w.nodes[1:] {
		if other != n && other.recovering {
			losing++
		}
	}
	return losing < w.minISR
}

func (w *world) noteLoss(n *node) {
	w.oracle.overdrawn = w.oracle.overdrawn || !w.mayLose(n)
	n.recovering, n.lossy = true, true
}

func (n *node) held(part int) entries {
	if l := n.logs[part]; l != nil {
		return l.entries
	}
	return nil
}

// check follows every step.
func (w *world) check() {
	for part := range w.oracle.parts {
		if o := &w.oracle.parts[part]; o.dirty {
			o.dirty = false
			w.checkWatermarks(part)
			w.checkElectable(part)
		}
	}
}

func (w *world) checkWatermarks(part int) {
	o := &w.oracle.parts[part]
	for _, n := range w.nodes[1:] {
		l := n.logs[part]
		if l == nil || l.overruled {
			continue
		}
		shown := l.entries[:l.entries.below(l.highWatermark)]
		if !o.committed.startsWith(shown) && !shown.startsWith(o.committed) {
			w.fail(logsAgree, "broker %d shows %v up to %d, but differs from the committed log at %d",
				n.id, nameOf(part), l.highWatermark, shown.endOf(shown.shared(o.committed)))
		}
		if len(shown) > len(o.committed) {
			w.checkCopies(part, shown)
			for _, e := range shown[len(o.committed):] {
				o.committed = append(o.committed, e)
				w.account(part, e.Batch)
			}
		}
		if len(shown) == len(o.committed) {
			w.checkLastStable(l)
		}
	}
}

// checkCopies gives credit for a copy that was acknowledged and then lost, or moved away.
func (w *world) checkCopies(part int, shown entries) {
	copies := 0
	for _, n := range w.nodes[1:] {
		if n.held(part).startsWith(shown) || n.lossy || n.dropped[part] {
			copies++
		}
	}
	if copies < w.minISR {
		w.fail(enoughCopies, "%v is committed up to %d on %d replicas", nameOf(part), shown.end(), copies)
	}
}

// checkElectable excuses a replica only until it has been able to tell of its loss.
// With flush.messages=1, it counts only what is synced.
func (w *world) checkElectable(part int) {
	state, committed := w.state(part), w.oracle.parts[part].committed
	if state == nil {
		return
	}
	for _, ids := range [][]int32{state.ISR, state.ELR} {
		for _, id := range ids {
			n := w.nodes[id]
			held := n.held(part)
			if l := n.logs[part]; n.unnoticed || l != nil && l.lost {
				continue
			} else if l != nil && w.flush {
				held = held[:held.below(l.synced)]
			}
			if !held.startsWith(committed) {
				w.fail(electableHolds, "%v is committed up to %d, and broker %d has %d of that, with ISR %v and ELR %v",
					nameOf(part), committed.end(), id, committed.endOf(held.shared(committed)), state.ISR, state.ELR)
			}
		}
	}
}

// stored follows each of etcd's revisions.
func (w *world) stored(before, after *metadata.Image) {
	for part := range partitionCount {
		w.oracle.parts[part].dirty = true
		was, is := stateIn(before, part), stateIn(after, part)
		if was == nil || is == nil || was == is {
			continue
		}
		w.reached.transition(was, is)
		w.checkFullMarks(part, was, is, after)
		if is.Leader != was.Leader && is.Leader != metadata.NoLeader && len(was.ISR)+len(was.ELR) == 0 {
			w.checkBestLog(part, was, is)
		}
		for _, id := range is.ISR {
			if l := w.nodes[id].logs[part]; l != nil && l.overruled && is.Leader != metadata.NoLeader {
				l.leaders, l.overruled = w.nodes[is.Leader].held(part), false
				l.adoptDeleted(l.start)
			}
		}
	}
	for _, b := range after.Brokers() {
		if n := w.nodes[b.ID]; b.IsReady() && n.process != nil && n.process.ownIn(after) != nil {
			n.unnoticed = false
			n.recovering = n.recovering && !w.isBack(n)
		}
	}
}

func (w *world) isBack(n *node) bool {
	for part, l := range n.logs {
		if state := w.state(part); l != nil && (l.lost || l.damaged) || state != nil && slices.Contains(state.Replicas, n.id) && !slices.Contains(state.ISR, n.id) {
			return false
		}
	}
	return true
}

// checkBestLog lets records go only if too many brokers lost theirs, and then only
// those that no last-known replica kept.
func (w *world) checkBestLog(part int, was, is *metadata.Partition) {
	o, winner := &w.oracle.parts[part], w.nodes[is.Leader]
	if is.Election != metadata.BestLogElection {
		w.fail(bestLogWins, "%v does not record that its election may have lost records", nameOf(part))
	}
	if !w.oracle.overdrawn {
		return
	}
	kept := winner.held(part).shared(o.committed)
	for _, n := range w.nodes[1:] {
		better := n.held(part).shared(o.committed)
		if better > kept && slices.Contains(was.LastKnown, n.id) && !winner.unnoticed && !w.oracle.forfeit {
			w.fail(bestLogWins, "broker %d leads %v with %d committed records, though broker %d has %d",
				winner.id, nameOf(part), o.committed.endOf(kept), n.id, o.committed.endOf(better))
		}
		if l := n.logs[part]; l != nil {
			l.overruled = true
		}
	}
	if kept < len(o.committed) {
		w.logf("%v gives up offsets %d to %d", nameOf(part), o.committed.endOf(kept), o.committed.end())
		w.reached[permittedLosses]++
	}
	o.committed, w.oracle.forfeit = o.committed[:kept], true
}

// governed follows the arrival of a controller's writes at etcd, which held image.
func (w *world) governed(image *metadata.Image, author *metadata.Broker, held []bool) {
	if len(held) == 0 {
		return
	}
	if controller := image.Broker(image.ControllerID()); controller == nil || controller.Epoch != author.Epoch {
		w.reached[deposedControllerWrites]++
		if slices.Contains(held, true) {
			w.fail(onlyController, "a write of broker %d took effect after its registration of epoch %d had ended", author.ID, author.Epoch)
		}
	}
}

// answered follows a coordinator's answer from a log of count batches.
func (w *world) answered(part, count int, chain uint64) {
	w.check()
	if committed := w.oracle.parts[part].committed; !w.oracle.forfeit && count > 0 && (len(committed) < count || committed[count-1].chain != chain) {
		w.fail(answersCommitted, "the coordinator of %v answers from %d batches, of which %d are committed", nameOf(part), count, len(committed))
	}
}

// converged reports whether every replica runs, is in sync and has all that its leader has committed,
// and no other log is left.
func (w *world) converged() bool {
	for part := range partitionCount {
		state, committed := w.state(part), w.oracle.parts[part].committed
		if slices.ContainsFunc(w.nodes[1:], func(n *node) bool {
			return n.logs[part] != nil && (state == nil || !slices.Contains(state.Replicas, n.id))
		}) {
			return false
		}
		if state == nil {
			continue
		}
		if state.Leader == metadata.NoLeader || len(state.ISR) < len(state.Replicas) || state.IsReassigning() || len(state.Full) > 0 {
			return false
		}
		for _, id := range state.Replicas {
			n := w.nodes[id]
			if !n.actsOnStored(part) || len(n.held(part)) != len(committed) || n.logs[part].highWatermark != committed.end() {
				return false
			}
		}
	}
	return true
}
