package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"sazava/integration/chaos/internal/load"
	"sazava/integration/internal/cluster"
)

// folders names the partitions of the load's topics.
func folders() (all []string) {
	for p := range load.Partitions {
		all = append(all, fmt.Sprint(load.Inputs, "-", p), fmt.Sprint(load.Copies, "-", p))
	}
	return all
}

// segments returns those of a replica that hold records, oldest first.
func segments(n *cluster.Node, folder string) ([]string, error) {
	paths, err := filepath.Glob(filepath.Join(n.Setting("log.dirs"), folder, "[0-9]*.log"))
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Size() == 0
	}), err
}

func storedLog(n *cluster.Node, folder string) (all []byte, err error) {
	paths, err := segments(n, folder)
	for _, path := range paths {
		data, readErr := os.ReadFile(path)
		all, err = append(all, data...), errors.Join(err, readErr)
	}
	return all, err
}

// replicasAgree holds each replica's bytes against those that the one before it had a moment earlier.
func (s *site) replicasAgree() error {
	for _, folder := range folders() {
		var earlier []byte
		for _, n := range append(slices.Clone(s.Nodes), s.Nodes[0]) {
			stored, err := storedLog(n, folder)
			if err != nil {
				return err
			}
			if len(stored) == 0 || !bytes.HasPrefix(stored, earlier) {
				return fmt.Errorf("the %d bytes of %s on node %d do not start with another replica's %d", len(stored), folder, n.ID, len(earlier))
			}
			earlier = stored
		}
	}
	return nil
}

// flipBit damages a file anywhere, and says where.
func flipBit(path string, random *rand.Rand) (string, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	at, bit := random.Int64N(info.Size()), random.IntN(8)
	b := make([]byte, 1)
	if _, err := file.ReadAt(b, at); err != nil {
		return "", err
	}
	b[0] ^= 1 << bit
	_, err = file.WriteAt(b, at)
	return fmt.Sprintf("bit %d of byte %d of %d in %s", bit, at, info.Size(), path), err
}
