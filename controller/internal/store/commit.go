package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/keys"
)

const (
	// maxOps is etcd's default limit on a transaction's compares and on its
	// operations. A nested one gets what the larger count of its parent leaves.
	maxOps = 128
	// maxRequestBytes stays under etcd's default of 1.5 MiB.
	maxRequestBytes = 1 << 20
)

// Commit reports whether txn's guards held. After false, txn can no longer take
// effect, but an earlier copy of it may have: the snapshot tells. After an
// error it may still take effect.
func (s *Store) Commit(ctx context.Context, pace Pace, txn keys.Txn) (bool, error) {
	response, err := s.send(ctx, pace, txn)
	if err != nil {
		return false, err
	}
	return response.Succeeded, s.awaitRevision(ctx, s.fromEtcd(response.Header.Revision))
}

// Stamp writes a key, and returns a revision that no other call gets.
func (s *Store) Stamp(ctx context.Context, op keys.Op) (int64, error) {
	response, err := s.send(ctx, Steady, keys.Txn{Ops: []keys.Op{op}})
	if err != nil {
		return 0, err
	}
	return s.fromEtcd(response.Header.Revision), nil
}

// CommitEach is Commit for many transactions, of which each succeeds or fails
// alone. They must write different keys. Earlier ones are sent first.
func (s *Store) CommitEach(ctx context.Context, txns []keys.Txn) ([]bool, error) {
	held := make([]bool, len(txns))
	type answer struct {
		took time.Duration
		err  error
	}
	answers, room := make(chan answer), newWindow()
	var err error
	for start, out := 0, 0; start < len(txns) || out > 0; {
		if start == len(txns) || out >= room.size {
			a := <-answers
			out--
			room.answered(a.took)
			err = cmp.Or(err, a.err)
			continue
		}
		end := start + fitting(txns[start:])
		batch, held := txns[start:end], held[start:end]
		pace := queued
		if len(batch) == len(txns) {
			pace = Steady
		}
		go func() {
			began := time.Now()
			err := s.commitBatch(ctx, pace, batch, held)
			answers <- answer{time.Since(began), err}
		}()
		start, out = end, out+1
	}
	if err != nil {
		return nil, err
	}
	return held, s.awaitRevision(ctx, s.wanted.Load())
}

// fitting returns how many of txns, at least one, go in the next request.
func fitting(txns []keys.Txn) int {
	widest, size := 0, 0
	for i, txn := range txns {
		widest = max(widest, len(txn.Guards), len(txn.Ops))
		for _, op := range txn.Ops {
			size += len(op.Key) + len(op.Value)
		}
		for _, guard := range txn.Guards {
			size += len(guard.Key)
		}
		if i > 0 && (i+1+widest > maxOps || size > maxRequestBytes) {
			return i
		}
	}
	return len(txns)
}

// commitBatch checks the guards that all of batch share only once. That spares
// etcd from reading a large topic's key for each of its partitions.
func (s *Store) commitBatch(ctx context.Context, pace Pace, batch []keys.Txn, held []bool) error {
	shared := slices.Clone(batch[0].Guards)
	for _, txn := range batch[1:] {
		shared = slices.DeleteFunc(shared, func(g keys.Guard) bool { return !slices.Contains(txn.Guards, g) })
	}
	nested := make([]clientv3.Op, len(batch))
	for i, txn := range batch {
		own := slices.DeleteFunc(slices.Clone(txn.Guards), func(g keys.Guard) bool { return slices.Contains(shared, g) })
		nested[i] = clientv3.OpTxn(s.compares(own), s.operations(txn.Ops), nil)
	}
	response, err := s.request(ctx, pace, s.compares(shared), nested)
	if err != nil {
		return err
	}
	for i, answer := range response.Responses {
		held[i] = answer.GetResponseTxn().Succeeded
	}
	s.want(s.fromEtcd(response.Header.Revision))
	return nil
}

func (s *Store) send(ctx context.Context, pace Pace, txn keys.Txn) (*clientv3.TxnResponse, error) {
	return s.request(ctx, pace, s.compares(txn.Guards), s.operations(txn.Ops))
}

func (s *Store) request(ctx context.Context, pace Pace, compares []clientv3.Cmp, ops []clientv3.Op) (*clientv3.TxnResponse, error) {
	response, err := RetryHedged(ctx, pace, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return s.client.Txn(ctx).If(compares...).Then(ops...).Commit()
	})
	s.noteRefusal(err)
	return response, err
}

func (s *Store) compares(guards []keys.Guard) []clientv3.Cmp {
	compares := make([]clientv3.Cmp, len(guards))
	for i, guard := range guards {
		target := clientv3.ModRevision
		if guard.Created {
			target = clientv3.CreateRevision
		}
		compares[i] = clientv3.Compare(target(s.prefix+guard.Key), "=", s.toEtcd(guard.Revision))
	}
	return compares
}

func (s *Store) operations(ops []keys.Op) []clientv3.Op {
	operations := make([]clientv3.Op, len(ops))
	for i, op := range ops {
		switch key := s.prefix + op.Key; {
		case op.Prefix:
			operations[i] = clientv3.OpDelete(key, clientv3.WithPrefix())
		case op.Value == "":
			operations[i] = clientv3.OpDelete(key)
		default:
			operations[i] = clientv3.OpPut(key, op.Value, clientv3.WithLease(clientv3.LeaseID(op.Lease)))
		}
	}
	return operations
}
