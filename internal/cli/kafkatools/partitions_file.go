package kafkatools

import (
	"fmt"

	"sazava/internal/cli/client"
)

// A partitionsFile is the JSON that several tools take. What a file must name is a pointer, so that its absence is not 0.
type partitionsFile struct {
	Version    int              `json:"version"`
	Partitions []partitionEntry `json:"partitions"`
}

type partitionEntry struct {
	Topic    string   `json:"topic"`
	Index    *int32   `json:"partition"`
	Offset   *int64   `json:"offset,omitempty"`
	Replicas []int32  `json:"replicas"`
	LogDirs  []string `json:"log_dirs"`
}

func readPartitions(path string) (map[client.Partition]partitionEntry, error) {
	file := partitionsFile{Version: 1}
	if err := client.ReadJSON(path, &file); err != nil {
		return nil, err
	}
	if file.Version != 1 || file.Partitions == nil {
		return nil, fmt.Errorf(`%s must have a list of "partitions", and no "version" but 1`, path)
	}
	entries := map[client.Partition]partitionEntry{}
	for i, entry := range file.Partitions {
		if entry.Topic == "" || entry.Index == nil {
			return nil, fmt.Errorf(`%s: entry %d needs a "topic" and a "partition"`, path, i+1)
		}
		p := client.Partition{Topic: entry.Topic, Index: *entry.Index}
		if _, twice := entries[p]; twice {
			return nil, fmt.Errorf("%s names %v twice", path, p)
		}
		entries[p] = entry
	}
	return entries, nil
}
