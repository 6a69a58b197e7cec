package controller

import (
	"context"
	"errors"

	"sazava/internal/metadata"
)

// SeedEntries is AlterEntries for a node that is no broker, and so never joins. It founds the cluster if no broker has.
func SeedEntries(ctx context.Context, o Options, kind metadata.EntryKind, names []string, edit entryEdit) error {
	if len(names) == 0 {
		return nil
	}
	c, err := Open(ctx, o)
	if err != nil {
		return err
	}
	errs := make([]error, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		err = c.withEtcd(ctx, func(ctx context.Context) (err error) {
			for pending := []int{i}; len(pending) > 0 && err == nil; {
				pending, err = c.writeEntries(ctx, kind, names, edit, pending, errs)
			}
			return err
		})
	}
	return errors.Join(errors.Join(errs...), err, c.Close())
}
