package settings

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// CordonKey holds the log directories that take no new replicas, or CordonAll.
const CordonKey, CordonAll = "cordoned.log.dirs", "*"

// Moves is for the replicas that the controller moves by itself. Fields are named after their keys.
type Moves struct {
	AutoRepairDelay        time.Duration // negative means never
	AutoBalanceEnable      bool
	AutoBalanceInterval    time.Duration
	AutoMoveBytesPerSecond int64
	AutoMovePartitions     int32
}

func (s *Server) moveRows() []setting {
	return []setting{
		row("auto.repair.delay.ms", "900000", longMillis(&s.AutoRepairDelay, -1),
			"Once a broker has been down for this long, its replicas are [rebuilt on the others](../operate/operations.md#a-broker-that-does-not-come-back). -1 means never.").clusterOnly(),
		row("auto.balance.enable", "false", boolean(&s.AutoBalanceEnable), "Whether the controller [keeps replicas and bytes level](../operate/operations.md#keep-the-cluster-balanced) by itself.").clusterOnly(),
		row("auto.balance.interval.ms", "300000", longMillis(&s.AutoBalanceInterval, 100), "How often it looks, and how long all brokers must have been up first.").clusterOnly(),
		row("auto.move.bytes.per.second", "50000000", long(&s.AutoMoveBytesPerSecond, 0), "What each broker may copy for those repairs and moves. 0 means no limit.").clusterOnly(),
		row("auto.move.partitions", "20", integer(&s.AutoMovePartitions, 1), "How many partitions they move at a time.").clusterOnly(),
		row(CordonKey, "", list(&s.CordonedLogDirs, "a list of directories, or *"),
			"The log directories that take no new replicas. A broker whose directories are all cordoned, or `*`, takes none.").dynamic(),
		row("replica.alter.log.dirs.io.max.bytes.per.second", maxLong, long(&s.AlterLogDirsBytesPerSecond, 1),
			"How fast a replica is copied to another of its broker's log directories.").dynamic(),
	}
}

// IsCordoned reports whether a log directory takes no new replicas.
func (s *Storage) IsCordoned(dir string) bool { return covers(s.CordonedLogDirs, dir) }

// CordonsAll reports whether the broker takes no new replicas, given its run-time settings.
func (s *Server) CordonsAll(own map[string]string) bool {
	cordoned := s.CordonedLogDirs
	if text, ok := own[CordonKey]; ok {
		cordoned = items(text)
	}
	return len(cordoned) > 0 && !slices.ContainsFunc(s.LogDirs, func(dir string) bool { return !covers(cordoned, dir) })
}

func covers(dirs []string, dir string) bool {
	wanted, _ := filepath.Abs(dir) // A process with no working directory has failed to open its logs.
	return slices.ContainsFunc(dirs, func(listed string) bool {
		absolute, _ := filepath.Abs(listed)
		return listed == CordonAll || absolute == wanted
	})
}

// checkCordon is for a value as it is given. One that is stored may outlive its directory, and must not hold other changes up.
func (s *Server) checkCordon() error {
	for _, dir := range s.CordonedLogDirs {
		if dir != CordonAll && !covers(s.LogDirs, dir) {
			return fmt.Errorf("%s names %.200q, which is not in log.dirs", CordonKey, dir)
		}
	}
	return nil
}
