package storage

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/trouble"
	"sazava/internal/wake"
	"sazava/storage/internal/logdir"
	"sazava/storage/internal/openfile"
	"sazava/storage/vfs"
)

// A Store is a broker's log directories.
type Store struct {
	options  Options
	files    *openfile.Cache
	dirs     []*directory
	identity Identity
	failed   chan error
	// admitted is set once the cluster has acted on what identity says.
	admitted atomic.Bool
	seen     seen
	moves    moves
	cleaning cleaning
	// MoveFailures notes the logs that could not be moved to another directory.
	MoveFailures trouble.Event

	// placing makes the choice of a new log's directory one step.
	placing sync.Mutex

	// stop is nil until Bind has loaded the logs.
	stop      context.CancelFunc
	workers   sync.WaitGroup
	closeOnce sync.Once
	closeErr  error
}

// Open locks the directories and checks that this node may use them. It leaves their content untouched,
// except to finish the move of a log that a crash has interrupted.
// One that does not work has failed from the start, and is an error only if all have.
func Open(o Options) (*Store, error) {
	if o.FS == nil {
		o.FS = vfs.OS{}
	}
	s := &Store{
		seen:    seen{recorded: wake.NewSignal()},
		options: o, failed: make(chan error, 1),
		files: openfile.NewCache(o.FS, o.OpenFiles, o.TailBytes),
	}
	if err := s.openDirectories(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) openDirectories() error {
	var opened []*logdir.Dir
	for _, path := range s.options.Dirs {
		path, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(s.dirs, func(d *directory) bool { return d.Path() == path }) {
			return fmt.Errorf("log.dirs names %q twice: remove one", path)
		}
		d, err := s.openDirectory(path)
		if err != nil {
			return err
		}
		s.dirs, opened = append(s.dirs, d), append(opened, d.Dir)
	}
	if len(opened) > 1 {
		logdir.FinishMoves(opened)
	}
	for _, d := range s.dirs {
		if err := d.surveyOrFail(); err != nil {
			return err
		}
	}
	if err := s.errIfAllFailed(); err != nil {
		return err
	}
	if err := s.identify(); err != nil {
		return err
	}
	return s.checkDuplicates()
}

// identify gives the set of directories one id, so that a disk added, replaced
// or removed shows the cluster a broker that may lack records.
func (s *Store) identify() error {
	var ids []string
	for _, d := range s.dirs {
		meta := d.Meta()
		if s.identity.ClusterID == "" {
			s.identity.ClusterID, s.identity.StoreID = meta.ClusterID, meta.StoreID
		}
		if err := d.checkCluster(s.identity.ClusterID, s.identity.StoreID); err != nil {
			return err
		}
		s.identity.HighestBrokerEpoch = max(s.identity.HighestBrokerEpoch, meta.BrokerEpoch)
		s.identity.Revision = max(s.identity.Revision, meta.Revision)
		ids = append(ids, meta.DirectoryID)
	}
	slices.Sort(ids)
	sum := sha256.Sum256([]byte(strings.Join(ids, ",")))
	s.identity.DirectoryID = base64.RawURLEncoding.EncodeToString(sum[:16])
	s.identity.CleanStop = !slices.ContainsFunc(s.dirs, func(d *directory) bool { return d.stopNote != s.identity.DirectoryID })
	return nil
}

// Identity returns what the directories said of their last user when they were opened.
func (s *Store) Identity() Identity { return s.identity }

// Bind gives the directories to a cluster, recovers their logs and starts the background work.
func (s *Store) Bind(clusterID, storeID string) error {
	if err := s.bind(clusterID, storeID); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop, s.moves.life = stop, ctx
	s.startWorkers(ctx)
	return nil
}

func (s *Store) bind(clusterID, storeID string) error {
	for _, d := range s.dirs {
		if err := d.checkCluster(clusterID, storeID); err != nil {
			return err
		}
	}
	inParallel(s.dirs, len(s.dirs), func(d *directory) {
		if d.unopened {
			d.logger.Error().Err(d.Err()).Msg("cannot open a log directory; its replicas are offline until the broker is restarted")
			return
		}
		if err := d.Claim(clusterID, storeID); err != nil {
			d.fail(err)
		}
		d.openVolume()
	})
	// A folder may have been moved to another directory than its journal's, so each step ends everywhere before the next.
	s.eachWorking((*directory).replayJournal)
	s.eachWorking(func(d *directory) error { d.load(); return nil })
	s.eachWorking((*directory).emptyJournal)
	return s.errIfAllFailed()
}

func (s *Store) eachWorking(step func(*directory) error) {
	inParallel(s.dirs, len(s.dirs), func(d *directory) {
		if d.Err() == nil {
			if err := step(d); err != nil {
				d.fail(err)
			}
		}
	})
}

// Failed receives an error once no directory is left in use.
func (s *Store) Failed() <-chan error { return s.failed }

func (s *Store) errIfAllFailed() error {
	var failures []error
	for _, d := range s.dirs {
		if d.Err() == nil {
			return nil
		}
		failures = append(failures, d.Err())
	}
	return errors.Join(failures...)
}

// DescribeDirs returns the directories in the order of log.dirs.
func (s *Store) DescribeDirs() []DirInfo {
	infos := make([]DirInfo, len(s.dirs))
	for i, d := range s.dirs {
		info := &infos[i]
		var err error
		if info.TotalBytes, info.UsableBytes, err = d.Space(); err != nil {
			d.fail(err)
		}
		if info.Path, info.Err = d.Path(), d.Err(); info.Err == nil {
			info.Logs, info.Futures, info.Cordoned = d.stored(), s.moves.futures(d), s.options.Settings().IsCordoned(d.Path())
		}
	}
	return infos
}

// Close syncs every log, and marks the directories in which that worked as cleanly stopped. Repeat calls are safe.
func (s *Store) Close() error {
	s.closeOnce.Do(func() {
		var failures []error
		if s.stop != nil {
			s.stop()
			s.workers.Wait()
		}
		for _, d := range s.dirs {
			if s.stop != nil && d.Err() == nil {
				failures = append(failures, d.stopCleanly())
			}
			for _, log := range d.logs(anyLog) {
				log.Abandon()
			}
			failures = append(failures, d.Close())
		}
		s.closeErr = errors.Join(failures...)
	})
	return s.closeErr
}

// Identity is what the log directories say of the broker that last used them.
type Identity struct {
	// ClusterID and StoreID are empty when every directory is new.
	ClusterID, StoreID string
	DirectoryID        string
	CleanStop          bool
	HighestBrokerEpoch int64
	// Revision is that of the last bookmark that the broker wrote to etcd.
	Revision int64
}

// A StoredLog is a log on disk.
type StoredLog struct {
	metadata.TopicPartition
	TopicID metadata.TopicID
	Size    int64
	// Lag is about how many records a copy still lacks.
	Lag int64
}

// DirInfo describes one log directory.
type DirInfo struct {
	Path string
	// Err is set if the directory has failed.
	Err                     error
	TotalBytes, UsableBytes int64
	// Logs are in order of topic and partition.
	Logs []StoredLog
	// Futures are the copies of logs that are being moved here.
	Futures  []StoredLog
	Cordoned bool
}

// Options configure a broker's logs.
type Options struct {
	Dirs     []string
	NodeID   int32
	Settings func() *settings.Storage
	// OpenFiles is how many files may stay open.
	OpenFiles int
	// TailBytes is the memory for the logs' newest batches.
	TailBytes int64
	// FS is the operating system's if nil.
	FS     vfs.FS
	Logger zerolog.Logger

	// journalFileBytes, unless 0, replaces the size that suits the volume.
	journalFileBytes int64
}
