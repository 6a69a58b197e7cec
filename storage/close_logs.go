package storage

import (
	"cmp"
	"slices"
	"sync"

	"sazava/storage/vfs"
)

const (
	// closersMax is high because a file system serves the fsyncs that wait together with one commit.
	closersMax = 64
	// stagersMax is low because writes that make no fsync are bound by the processors.
	stagersMax = 8
	// aloneMax is the most logs that are synced one by one, with up to seven fsyncs each. A sync
	// of the volume costs less for more, but it also waits for all that other programs have written.
	aloneMax = 128
	// instalmentMax keeps each sync of the volume short, since etcd's fsyncs on that disk wait behind it.
	instalmentMax = 2048
)

// closeLogs makes every log whole and durable. It goes on after an error, and returns the first.
func (d *directory) closeLogs(aloneMax int) error {
	var alone, together []*Log
	for _, log := range d.logs(anyLog) {
		if d.volume != nil && log.Changed() && d.volume.Holds(log.Folder()) {
			together = append(together, log)
		} else {
			alone = append(alone, log)
		}
	}
	if len(together) <= aloneMax {
		return tryEach(append(alone, together...), closersMax, (*Log).Close)
	}
	return cmp.Or(d.closeTogether(together), tryEach(alone, closersMax, (*Log).Close))
}

// closeTogether lets each sync serve the new files of one instalment, and the renames of the one before.
func (d *directory) closeTogether(logs []*Log) (unwritten error) {
	var published []Closing
	for instalment := range slices.Chunk(logs, instalmentMax) {
		begun, err := beginClosing(instalment)
		unwritten = cmp.Or(unwritten, err)
		if err := d.volume.Sync(); err != nil {
			return d.refuse(err)
		}
		if err := tryEach(begun, stagersMax, Closing.Publish); err != nil {
			return d.refuse(err)
		}
		published = append(published, begun...)
	}
	if err := d.volume.Sync(); err != nil {
		return d.refuse(err)
	}
	for _, closing := range published {
		closing.End()
	}
	return unwritten
}

func beginClosing(logs []*Log) (begun []Closing, err error) {
	var mu sync.Mutex
	err = tryEach(logs, stagersMax, func(log *Log) error {
		closing, err := log.BeginClose()
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			begun = append(begun, closing)
		}
		return err
	})
	return begun, err
}

// tryEach is inParallel for work that may fail. It returns the first error.
func tryEach[T any](items []T, limit int, do func(T) error) (first error) {
	var once sync.Once
	inParallel(items, limit, func(item T) {
		if err := do(item); err != nil {
			once.Do(func() { first = err })
		}
	})
	return first
}

// openVolume comes before the first write to a log, so that the volume's Sync reports every one that fails.
func (d *directory) openVolume() {
	d.volume, _ = vfs.OpenVolume(d.store.options.FS, d.Path()) // Without one, a stop is only slower.
}

// Close gives up the journal, the volume and the lock.
func (d *directory) Close() error {
	d.journal.Close()
	if d.volume != nil {
		_ = d.volume.Close() // Nothing is written through it.
	}
	return d.Dir.Close()
}
