package storage

import (
	"time"

	"github.com/rs/zerolog"
)

// FullDirs says, for each working directory that is full, why it is. It never waits.
func (s *Store) FullDirs() (reasons []string) {
	for _, d := range s.dirs {
		if err := d.Full(); err != nil && d.Err() == nil {
			reasons = append(reasons, err.Error())
		}
	}
	return reasons
}

// spaceTender returns the work that looks after the directory's room, and tells the logs when it runs out or comes back.
func (d *directory) spaceTender() func() {
	logger := d.logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	told := false
	return func() {
		if d.Err() != nil {
			return
		}
		// A write may have found the directory full since the last call, and told its own log alone.
		wasFull := d.Full() != nil
		if err := d.TendSpace(); err != nil {
			logger.Warn().Err(err).Msg("cannot look after the free space")
		}
		if full := d.Full() != nil; full != told || full != wasFull {
			told = full
			for _, log := range d.logs(anyLog) {
				log.FullChanged()
			}
		}
	}
}
