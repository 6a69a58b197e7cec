package etcdnode

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"

	"sazava/controller/backup"
	"sazava/internal/trouble"
	"sazava/internal/wake"
	"sazava/storage/vfs"
)

const (
	backupNameLayout = "20060102T150405.000Z.backup"
	// An only voter backs up each change at once, since it has no other copy.
	backupPauseAlone  = 250 * time.Millisecond
	backupPauseShared = time.Minute
	// backupRest times as long as the last backup took must pass before the next.
	backupRest    = 50
	backupTimeout = 30 * time.Second
)

// backups is the state of a voter's own backups.
type backups struct {
	// seed is what a cluster that this node founds is to hold.
	seed             atomic.Pointer[backup.Backup]
	failure, damaged trouble.Event
	takenAt          atomic.Int64
}

// BackupFailure tells when this voter last could not keep a backup.
func (n *Node) BackupFailure() *trouble.Event { return &n.backups.failure }

// Damage tells when this voter last found its files damaged.
func (n *Node) Damage() *trouble.Event { return &n.backups.damaged }

// keepBackups follows the changes for as long as the node has a vote, and catches up as it stops.
func (n *Node) keepBackups(ctx context.Context) {
	var saved int64
	var due time.Time
	for stopping := false; !stopping; {
		stopping = wake.Sleep(ctx, backupPauseAlone) != nil
		m := n.member.Load()
		if m == nil || m.server.KV().Rev() == saved || time.Now().Before(due) && (!stopping || !m.isAlone()) {
			continue
		}
		began, revision := time.Now(), m.server.KV().Rev()
		err := n.saveBackup(m)
		due = time.Now().Add(min(backupRest*time.Since(began), backupPauseShared))
		switch {
		case errors.Is(err, backup.ErrNoCluster):
			continue
		case err != nil:
			n.backups.failure.Note(time.Now(), err.Error())
			due = time.Now().Add(remindEvery)
			continue
		case !m.isAlone():
			due = time.Now().Add(backupPauseShared)
		}
		saved = revision
	}
}

// saveBackup reads the member's own copy, and so needs no quorum.
func (n *Node) saveBackup(m *member) error {
	ctx, cancel := context.WithTimeout(context.Background(), backupTimeout)
	defer cancel()
	direct := v3client.New(m.server)
	defer direct.Close()
	taken, err := takeBackup(ctx, direct, n.settings.EtcdPrefix, clientv3.WithSerializable())
	if err != nil {
		return err
	}
	if err := n.writeBackup(taken); err != nil {
		return err
	}
	n.backups.takenAt.Store(taken.TakenAt.Unix())
	own := n.ownBackups()
	times := make([]time.Time, len(own))
	for i, file := range own {
		times[i] = file.takenAt
	}
	for _, i := range backup.Surplus(times) {
		err = errors.Join(err, os.Remove(own[i].path))
	}
	return err
}

func (n *Node) writeBackup(b *backup.Backup) error {
	if err := os.MkdirAll(n.options.BackupDir, 0o700); err != nil {
		return err
	}
	staged := filepath.Join(n.options.BackupDir, "next")
	if err := errors.Join(os.WriteFile(staged, b.Encode(), 0o600), vfs.SyncFile(vfs.OS{}, staged)); err != nil {
		return err
	}
	if err := os.Rename(staged, filepath.Join(n.options.BackupDir, b.TakenAt.Format(backupNameLayout))); err != nil {
		return err
	}
	return vfs.OS{}.SyncDir(n.options.BackupDir)
}

type backupFile struct {
	path    string
	takenAt time.Time
}

// ownBackups returns the newest first.
func (n *Node) ownBackups() (files []backupFile) {
	entries, _ := os.ReadDir(n.options.BackupDir) // It has none if there is no folder.
	for _, entry := range slices.Backward(entries) {
		if at, err := time.Parse(backupNameLayout, entry.Name()); err == nil {
			files = append(files, backupFile{filepath.Join(n.options.BackupDir, entry.Name()), at})
		}
	}
	return files
}

// currentBackup returns one that has every change that the logs have seen, or nil. An older one could bring back a right that was taken away.
func (n *Node) currentBackup() *backup.Backup {
	for _, file := range n.ownBackups() {
		if b, err := ReadBackup(file.path); err == nil && b.StoreID == n.options.Logs.StoreID && b.Revision >= n.options.Logs.Revision {
			return b
		}
	}
	return nil
}
