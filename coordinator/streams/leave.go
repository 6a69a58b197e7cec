package streams

import (
	"time"

	"sazava/coordinator/group"
	"sazava/coordinator/streams/record"
	"sazava/internal/extension"
)

const (
	sessionTimer = group.KindTimer + iota
	// revocationTimer removes a member that does not give its tasks up in time.
	revocationTimer
)

func (g *streamsGroup) timer(kind group.TimerKind, memberID string) group.Timer {
	return group.Timer{Kind: kind, Group: g.id, Member: memberID}
}

func (h *Heartbeat) leave(m *group.Machine) error {
	g, err := find(m, h.Group)
	if err != nil {
		return err
	}
	leaver, err := g.identify(h.MemberID, h.InstanceID)
	if err != nil {
		return err
	}
	m.Note(g.id, g.witness(m, leaver), extension.Left, "")
	if h.MemberEpoch == leaveEpoch {
		g.remove(m, leaver)
	} else {
		// Its tasks wait for it until its session ends.
		g.write(m, record.KindProgress, leaver.id, holding(leaver.Assigned, awayEpoch).Encode())
	}
	if h.ShutdownApplication {
		m.AfterCommit(func(err error) {
			if err == nil {
				g.askShutdown(m, leaver.id)
			}
		})
	}
	return nil
}

func (g *streamsGroup) remove(m *group.Machine, leaver *member) {
	g.writeMemberTombstones(m, leaver.id)
	next := g.Group
	next.Epoch++
	if len(g.members) == 1 {
		next.EmptiedAt = m.Now().UnixMilli()
		// There is nothing to assign, and the next member need not wait for the assignor to rest.
		g.write(m, record.KindTargetEpoch, "", record.TargetEpoch{Epoch: next.Epoch}.Encode())
	}
	g.write(m, record.KindGroup, "", next.Encode())
}

// askShutdown has all members told to stop, until none is left running.
func (g *streamsGroup) askShutdown(m *group.Machine, memberID string) {
	if g.shutdownBy == "" && g.isRunning() {
		g.shutdownBy = memberID
		m.Logger().Warn().Str("group", g.id).Str("member", memberID).Msg("a member has asked its whole Streams application to shut down")
	}
}

// isRunning leaves out the static members that are away, or each would be stopped again when it came back.
func (g *streamsGroup) isRunning() bool {
	for _, member := range g.members {
		if member.Epoch != awayEpoch && member.Epoch != joinEpoch {
			return true
		}
	}
	return false
}

// watch sets the deadlines that a member's progress calls for. One that has been removed has none.
func (g *streamsGroup) watch(m *group.Machine, memberID string) {
	session, revocation := g.timer(sessionTimer, memberID), g.timer(revocationTimer, memberID)
	watched := g.members[memberID]
	if watched == nil {
		m.CancelTimer(session)
	} else {
		m.SetTimerIfAbsent(session, configOf(m, g.id).SessionTimeout)
	}
	if watched != nil && watched.State == record.Revoking {
		m.SetTimer(revocation, time.Duration(watched.RebalanceTimeoutMillis)*time.Millisecond)
	} else {
		m.CancelTimer(revocation)
	}
	if g.shutdownBy != "" && !g.isRunning() {
		g.shutdownBy = ""
	}
}

func (g *streamsGroup) Resume(m *group.Machine) {
	for _, member := range g.sortedMembers() {
		g.watch(m, member.id)
	}
}

func (g *streamsGroup) Expire(m *group.Machine, t group.Timer) {
	expired := g.members[t.Member]
	if expired == nil {
		return
	}
	cause := extension.TimedOut
	if t.Kind == revocationTimer {
		cause = extension.TooSlow
	}
	m.Expel(g.id, g.witness(m, expired), cause)
	g.remove(m, expired)
	m.RetryIfRefused(t)
}
