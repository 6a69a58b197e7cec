package kafkatools

import (
	"cmp"
	"context"
	"fmt"

	"sazava/internal/cli/client"
)

func deleteRecords(ctx context.Context, r *run) error {
	properties := r.connection()
	path := r.String("offset-json-file", "", "a `file` such as "+`{"partitions":[{"topic":"a","partition":0,"offset":7}]}, where -1 is the end`)
	if err := cmp.Or(r.parse("Delete the records of partitions up to an offset."), r.required("offset-json-file")); err != nil {
		return err
	}
	entries, err := readPartitions(*path)
	if err != nil {
		return err
	}
	before := map[client.Partition]int64{}
	for p, entry := range entries {
		if entry.Offset == nil {
			return fmt.Errorf(`%s: %v has no "offset"`, *path, p)
		}
		before[p] = *entry.Offset
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		r.printf("Executing records delete operation\n")
		trimmed := c.Trim(ctx, before)
		r.printf("Records delete operation completed:\n")
		for _, p := range client.SortedPartitions(trimmed) {
			if err := trimmed[p].Err; err != nil {
				r.printf("partition: %v\terror: %s\n", p, exception(err))
			} else {
				r.printf("partition: %v\tlow_watermark: %d\n", p, trimmed[p].Start)
			}
		}
		return nil
	})
}
