package adopt

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"sazava/storage/vfs"
)

const (
	// workersMax is how many folders are worked on at once.
	workersMax    = 8
	progressEvery = 2 * time.Second
	// syncsAloneMax is the most files and folders that are synced one by one where the whole volume could be.
	syncsAloneMax = 128
)

// each does work for every number below count, and logs how far it is if that takes long.
func (n *node) each(ctx context.Context, step string, count int, work func(i int) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(workersMax)
	var done, told atomic.Int64
	began := time.Now()
	for i := 0; i < count && working.Err() == nil; i++ {
		group.Go(func() error {
			err := work(i)
			finished, period := done.Add(1), int64(time.Since(began)/progressEvery)
			if last := told.Load(); period > last && told.CompareAndSwap(last, period) {
				n.Logger.Info().Int64("done", finished).Int("of", count).Msg(step)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// durably runs change, and then syncs the files and folders that it names, all of which are in dir.
func (n *node) durably(ctx context.Context, dir string, change func() (files, folders []string, err error)) error {
	// A volume reports only the writes that fail after it was opened.
	volume, unavailable := vfs.OpenVolume(n.Disk, dir)
	if unavailable == nil {
		defer volume.Close()
	}
	files, folders, err := change()
	if err != nil {
		return err
	}
	if unavailable == nil && len(files)+len(folders) > syncsAloneMax &&
		!slices.ContainsFunc(folders, func(folder string) bool { return !volume.Holds(folder) }) {
		return volume.Sync()
	}
	return errors.Join(
		n.each(ctx, "syncing files", len(files), func(i int) error { return vfs.SyncFile(n.Disk, files[i]) }),
		n.each(ctx, "syncing folders", len(folders), func(i int) error { return n.Disk.SyncDir(folders[i]) }),
	)
}
