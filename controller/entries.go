package controller

import (
	"context"
	"maps"

	"sazava/controller/internal/store"
	"sazava/internal/core/layout"
	"sazava/internal/core/topics"
	"sazava/internal/metadata"
)

// An entryEdit is given a copy, never nil, of the values of the i-th entry. No values delete the entry.
type entryEdit = func(i int, current map[string]string) (map[string]string, error)

// AlterEntries replaces the values of each named entry by what edit makes of
// them, and returns once Image shows it. Each succeeds or fails alone. edit runs
// again for one that someone else changed meanwhile. The names must differ.
func (c *Controller) AlterEntries(ctx context.Context, kind metadata.EntryKind, names []string, edit entryEdit) []error {
	errs, done := make([]error, len(names)), make([]bool, len(names))
	if len(names) == 0 {
		return errs
	}
	defer c.showResult(ctx)
	err := c.withEtcd(ctx, func(ctx context.Context) error {
		for {
			var txns []store.Txn
			var positions []int
			entries := c.Latest().Entries(kind)
			for i, name := range names {
				if done[i] {
					continue
				}
				var txn store.Txn
				txn, errs[i] = entryWrite(layout.EntryKey(kind, name), entries.Get(name), i, edit)
				if done[i] = errs[i] != nil || len(txn.Ops) == 0; !done[i] {
					txns, positions = append(txns, txn), append(positions, i)
				}
			}
			if len(txns) == 0 {
				return nil
			}
			held, err := c.store.CommitEach(ctx, txns)
			if err != nil {
				return err
			}
			for j, i := range positions {
				done[i] = held[j]
			}
		}
	})
	for i := range names {
		if !done[i] {
			errs[i] = err
		}
	}
	return errs
}

func entryWrite(key string, current metadata.Entry, i int, edit entryEdit) (store.Txn, error) {
	values := map[string]string{}
	maps.Copy(values, current.Values)
	values, err := edit(i, values)
	if err != nil || maps.Equal(values, current.Values) {
		return store.Txn{}, err
	}
	op := store.Op{Key: key}
	if len(values) > 0 {
		op.Value = layout.Configs(values)
	}
	// The key is sent twice.
	return store.Txn{Guards: []store.Guard{{Key: key, Revision: current.Revision}}, Ops: []store.Op{op}}, topics.CheckSize(key + key + op.Value)
}
