package main

import "iter"

// takeTurns runs each contender's work until it calls pass, and then the next one's, until all have ended
// or one has failed. Only one runs at a time. pass reports whether to go on.
func takeTurns(works []func(pass func() bool) error) (err error) {
	var resumes []func() (struct{}, bool)
	for _, work := range works {
		resume, stop := iter.Pull(func(yield func(struct{}) bool) {
			if failure := work(func() bool { return yield(struct{}{}) }); err == nil {
				err = failure
			}
		})
		defer stop()
		resumes = append(resumes, resume)
	}
	for running := true; running; {
		running = false
		for _, resume := range resumes {
			if _, more := resume(); err != nil {
				return err
			} else if more {
				running = true
			}
		}
	}
	return nil
}
