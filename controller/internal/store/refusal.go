package store

import (
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// noteRefusal leaves out a lease that has ended, which is ordinary, and the space alarm, which is reported by itself.
func (s *Store) noteRefusal(err error) {
	if err != nil && isRefusal(err) && !errors.Is(err, rpctypes.ErrLeaseNotFound) && !errors.Is(err, rpctypes.ErrNoSpace) {
		s.Refused.Note(time.Now(), err.Error())
	}
}
