package controller

import (
	"context"
	"maps"

	"sazava/controller/internal/topics"
	"sazava/controller/keys"
	"sazava/internal/metadata"
)

// entriesPerStep share one etcdTimeout, so that a large request gets time in proportion.
const entriesPerStep = 1000

// An entryEdit is given a copy, never nil, of the values of the i-th entry. No values delete the entry.
type entryEdit = func(i int, current map[string]string) (map[string]string, error)

// AlterEntries replaces the values of each named entry by what edit makes of
// them, and returns once Image shows it. Each succeeds or fails alone. edit runs
// again for one that someone else changed meanwhile. The names must differ.
func (c *Controller) AlterEntries(ctx context.Context, kind metadata.EntryKind, names []string, edit entryEdit) []error {
	errs := make([]error, len(names))
	if len(names) == 0 {
		return errs
	}
	defer c.showResult(ctx)
	var failure error
	for start := 0; start < len(names); start += entriesPerStep {
		var pending []int
		for i := start; i < min(start+entriesPerStep, len(names)); i++ {
			pending = append(pending, i)
		}
		if failure == nil {
			failure = c.changeEtcd(ctx, func(ctx context.Context) (err error) {
				for len(pending) > 0 && err == nil {
					pending, err = c.writeEntries(ctx, kind, names, edit, pending, errs)
				}
				return err
			})
		}
		for _, i := range pending {
			errs[i] = failure
		}
	}
	return errs
}

// writeEntries tries each of the pending positions once, notes in errs those
// that edit refuses, and returns those that are still to be written.
func (c *Controller) writeEntries(ctx context.Context, kind metadata.EntryKind, names []string, edit entryEdit, pending []int, errs []error) (left []int, err error) {
	var txns []keys.Txn
	var sent []int
	entries := c.Latest().Entries(kind)
	for _, i := range pending {
		var txn keys.Txn
		if txn, errs[i] = entryWrite(keys.EntryKey(kind, names[i]), entries.Get(names[i]), i, edit); errs[i] == nil && len(txn.Ops) > 0 {
			txns, sent = append(txns, txn), append(sent, i)
		}
	}
	if len(txns) == 0 {
		return nil, nil
	}
	held, err := c.store.CommitEach(ctx, txns)
	if err != nil {
		return sent, err
	}
	for j, i := range sent {
		if !held[j] {
			left = append(left, i)
		}
	}
	return left, nil
}

func entryWrite(key string, current metadata.Entry, i int, edit entryEdit) (keys.Txn, error) {
	values := map[string]string{}
	maps.Copy(values, current.Values)
	values, err := edit(i, values)
	if err != nil || maps.Equal(values, current.Values) {
		return keys.Txn{}, err
	}
	op := keys.Op{Key: key}
	if len(values) > 0 {
		op.Value = keys.Configs(values)
	}
	// The key is sent twice.
	return keys.Txn{Guards: []keys.Guard{{Key: key, Revision: current.Revision}}, Ops: []keys.Op{op}}, topics.CheckSize(key + key + op.Value)
}
