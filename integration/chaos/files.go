package main

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sazava/integration/chaos/internal/load"
	"sazava/integration/internal/cluster"
)

// A record reaches its segment within a second of its acknowledgement, and each replica writes at its own times.
const catchUp, catchUpPoll = 2 * time.Second, 100 * time.Millisecond

// folders names the partitions of the load's topics that are wholly on disk.
func (s *site) folders() (all []string) {
	for p := range load.Partitions {
		for _, topic := range []string{load.Inputs, load.Copies, load.Bulk} {
			if !slices.Contains(s.tieredTopics(), topic) {
				all = append(all, fmt.Sprint(topic, "-", p))
			}
		}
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

// A prefix is the start of a replica's bytes.
type prefix struct {
	size     int64
	checksum uint32
}

// readLog returns the prefix of a given size, and the whole log's.
func readLog(n *cluster.Node, folder string, size int64) (start, whole prefix, err error) {
	paths, err := segments(n, folder)
	if err != nil {
		return start, whole, err
	}
	var files []io.Reader
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return start, whole, err
		}
		defer file.Close()
		files = append(files, file)
	}
	log, sum := io.MultiReader(files...), crc32.NewIEEE()
	if start.size, err = io.Copy(sum, io.LimitReader(log, size)); err != nil {
		return start, whole, err
	}
	start.checksum = sum.Sum32()
	rest, err := io.Copy(sum, log)
	return start, prefix{start.size + rest, sum.Sum32()}, err
}

func (s *site) replicasAgree() (err error) {
	for _, folder := range s.folders() {
		err = errors.Join(err, s.replicasAgreeOn(folder))
	}
	return err
}

// replicasAgreeOn holds each replica's bytes against those that the one before it had a moment earlier.
func (s *site) replicasAgreeOn(folder string) error {
	var earlier prefix
	for _, n := range append(slices.Clone(s.Nodes), s.Nodes[0]) {
		start, whole, err := readLog(n, folder, earlier.size)
		if err != nil {
			return err
		}
		for began := time.Now(); start.size < earlier.size && time.Since(began) < catchUp; {
			time.Sleep(catchUpPoll)
			if start, whole, err = readLog(n, folder, earlier.size); err != nil {
				return err
			}
		}
		if whole.size == 0 || start != earlier {
			return fmt.Errorf("the %d bytes of %s on node %d do not start with another replica's %d", whole.size, folder, n.ID, earlier.size)
		}
		earlier = whole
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
