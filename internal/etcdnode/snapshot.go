package etcdnode

import (
	"context"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/backup"
	"sazava/controller/keys"
	"sazava/internal/metadata"
)

const (
	// opsMax is etcd's default limit on a transaction. With one more value of the largest size, txnBytes is within that on a request.
	opsMax   = 128
	txnBytes = 256 << 10
)

// Backup returns the metadata as it is now.
func (n *Node) Backup(ctx context.Context) (*backup.Backup, error) {
	return takeBackup(ctx, n.client, n.settings.EtcdPrefix)
}

func takeBackup(ctx context.Context, kv clientv3.KV, prefix string, options ...clientv3.OpOption) (*backup.Backup, error) {
	listing, err := kv.Get(ctx, prefix+"/", append(options, clientv3.WithPrefix())...)
	if err != nil {
		return nil, err
	}
	entries := make([]keys.Entry, len(listing.Kvs))
	for i, kv := range listing.Kvs {
		entries[i] = keys.Entry{Key: strings.TrimPrefix(string(kv.Key), prefix), Value: kv.Value, Lease: kv.Lease}
	}
	return backup.Of(entries, listing.Header.Revision, time.Now())
}

// putBackup replaces all keys under the prefix, and has revisions go on from the given one. No broker starts until it has ended.
func putBackup(ctx context.Context, kv clientv3.KV, prefix string, b *backup.Backup, revision int64) error {
	restoring, all := prefix+keys.RestoringKey, prefix+"/"
	// A transaction may not write a key that it also deletes.
	_, err := kv.Txn(ctx).Then(
		clientv3.OpDelete(all, clientv3.WithRange(restoring)), clientv3.OpPut(restoring, keys.Mark()),
		clientv3.OpDelete(restoring+"\x00", clientv3.WithRange(clientv3.GetPrefixRangeEnd(all))),
	).Commit()
	for rest := b.Keys; len(rest) > 0 && err == nil; {
		var puts []clientv3.Op
		for size := 0; len(rest) > 0 && len(puts) < opsMax && size < txnBytes; rest = rest[1:] {
			puts, size = append(puts, clientv3.OpPut(prefix+rest[0].Name, rest[0].Value)), size+len(rest[0].Name)+len(rest[0].Value)
		}
		_, err = kv.Txn(ctx).Then(puts...).Commit()
	}
	if err != nil {
		return err
	}
	now, err := kv.Get(ctx, restoring)
	if err != nil {
		return err
	}
	// A release of Level1 would pass over the offset.
	cluster := keys.Cluster{ClusterID: b.ClusterID, StoreID: b.StoreID, Level: max(b.Level, metadata.Level2), RevisionOffset: max(revision-now.Header.Revision, 0)}
	_, err = kv.Txn(ctx).Then(
		clientv3.OpDelete(restoring), clientv3.OpPut(prefix+keys.ClusterKey, cluster.Value()), clientv3.OpPut(prefix+keys.RestoredKey, keys.Mark()),
	).Commit()
	return err
}
