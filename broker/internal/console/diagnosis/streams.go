package diagnosis

// notReady explains the state that only a streams group has.
func (w *Watch) notReady() []Finding {
	if w.now.State != "NotReady" {
		return nil
	}
	const title = "The application's topics are not in order"
	if missing := w.now.MissingTopics; len(missing) > 0 {
		return found(Problem, title, "No task is assigned, and these topics are missing: %s. Create the source topics. "+
			"The broker then creates the internal ones, if the application may create topics.", list(missing))
	}
	return found(Problem, title, "No task is assigned. Either a changelog topic could not be created, or the topics' partition counts do not fit each other, "+
		"as when a source topic has been given more. The application's log and its coordinator's name the topic.")
}
