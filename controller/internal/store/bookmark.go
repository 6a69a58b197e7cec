package store

import (
	"context"
	"errors"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/keys"
)

// ErrRewound says that etcd has forgotten a write that it had answered.
var ErrRewound = errors.New("etcd has lost this broker's last write, so an old copy of its data was put back")

// WriteBookmark writes a broker's bookmark, which must be as new as last, and returns its revision.
func (s *Store) WriteBookmark(ctx context.Context, broker int32, last int64) (int64, error) {
	key := keys.BookmarkKey(broker)
	intact := clientv3.Compare(clientv3.ModRevision(s.prefix+key), ">", s.toEtcd(last)-1)
	response, err := s.request(ctx, Steady, []clientv3.Cmp{intact}, s.operations([]keys.Op{{Key: key, Value: keys.Mark()}}))
	if err != nil {
		return 0, err
	}
	if !response.Succeeded {
		return 0, ErrRewound
	}
	return s.fromEtcd(response.Header.Revision), nil
}
