package diagnosis

import "time"

// notReady explains the state that only a streams group has.
func (w *Watch) notReady() []Finding {
	if w.now.State != "NotReady" {
		return nil
	}
	const title = "The application's topics are not in order"
	absent := w.aboutSilence(nil)
	if missing := w.now.MissingTopics; len(missing) > 0 {
		return append(found(Problem, title, "No task is handed out, and these topics are missing: %s. Create them. "+
			"The broker then creates the internal ones, if the application may create topics.", list(missing)), absent...)
	}
	// The state changes only with a heartbeat, so it says nothing of the topics until one has come.
	if len(absent) > 0 && len(w.history().Members) == w.absentMembers() {
		return absent
	}
	lasted := w.now.At.Sub(w.stateSince).Round(time.Second)
	if lasted < stallMin {
		return append(absent, found(Note, "Not ready yet", "The source topics are there. The broker checks them, and creates the internal ones, "+
			"with the members' next heartbeats. If the group stays like this, the page will say so.")...)
	}
	return append(found(Problem, title, "No task has been handed out for %v, though the source topics are there. Either an internal topic could not be created, "+
		"or the topics' partition counts do not fit each other, as when a source topic has been given more. "+
		"The application's log and its coordinator's name the topic.", lasted), absent...)
}

func (w *Watch) absentMembers() (count int) {
	for _, m := range w.history().Members {
		if m.Away || w.silence(m) >= silenceMin {
			count++
		}
	}
	return count
}
