package main

func mutants() []mutant {
	seeds := []string{"./integration/simulation", "-run", "TestSeeds", "-seeds", "10000", "-failures", "1"}
	powerLoss := []string{"./storage", "-run", "TestScenario11PowerLoss", "-failfast"}
	tiered := []string{"./replication", "-run", "TheStore|Unclean|TheStart", "-failfast"}
	return []mutant{
		{
			"a copy of a lost history is trusted", "storage/tier/rules.go",
			"return history.At(s.End-1) == s.Epoch", "return true", tiered,
		},
		{
			"a replica keeps a prefix whose copy it has disowned", "storage/log_truncate.go",
			" || start < base && offset < l.copiesEnd {", " {", tiered,
		},
		{
			"a deposed leader deletes its successor's copies", "storage/tier/expire.go",
			"entry.Copier <= mark.epoch && !yield", "!yield", tiered,
		},
		{
			"objects go before the followers have the start", "storage/tier/expire.go",
			"startMark{role.LowWatermark, epoch}", "startMark{r.log.Offsets().Start, epoch}", tiered,
		},
		{
			"a replica starts below what its copy vouches for", "replication/partition/tier.go",
			"max(prefix.Start, answer.LogStartOffset)", "answer.LogStartOffset", tiered,
		},
		{
			"a follower truncates to its watermark", "replication/partition/follow.go",
			"if err != nil || at.LastEpoch >= 0 {", "if err != nil || at.LastEpoch >= 0 && (at.LastEpoch == at.LeaderEpoch || at.End == 0) {", seeds,
		},
		{
			"a leader misses a fork in an earlier epoch", "replication/replica/truncation.go",
			"fork.Epoch < lastEpoch || fork.End < offset", "end < offset", seeds,
		},
		{
			"a follower is admitted before the watermark", "replication/replica/followers.go",
			"f.end >= max(r.term.highWatermark, r.term.epochStart)", "f.end >= r.term.epochStart", seeds,
		},
		{
			"a follower is admitted before the epoch's start", "replication/replica/followers.go",
			"f.end >= max(r.term.highWatermark, r.term.epochStart)", "f.end >= r.term.highWatermark", seeds,
		},
		{
			"a restarted follower is admitted on its old fetch", "controller/transition/proposal.go",
			" || d.Image.Broker(m.Broker).Epoch != m.BrokerEpoch", "", seeds,
		},
		{
			"the watermark moves below min ISR", "replication/replica/leader.go",
			"t == nil || r.belowMinISR() || len(r.state.ELR) > 0", "t == nil", seeds,
		},
		{
			"the watermark ignores proposed members", "replication/replica/leader.go",
			" || r.proposes(f.id)", "", seeds,
		},
		{
			"a write settles in a later leader epoch", "replication/replica/leader.go",
			"case r.term == nil, epoch != r.state.LeaderEpoch:\n\t\treturn false, kerr.NotLeaderForPartition",
			"case r.term == nil, epoch != r.state.LeaderEpoch:\n\t\treturn true, nil", seeds,
		},
		{
			"a follower acknowledges before its fsync", "replication/partition/follow.go",
			"if p.flushes && p.syncIfDue(p.host.Scheduler.Now()) {", "if false {", seeds,
		},
		{
			"the controller writes unfenced", "controller/round/plan_writes.go",
			"r.addWrite(write, nil, fence)", "r.addWrite(write, nil)", seeds,
		},
		{
			"a write does not compare the partition", "controller/round/round.go",
			"keys.Guard{Key: key, Revision: write.Before.Revision},", "", seeds,
		},
		{
			"a crashed broker stays in the ELR", "controller/transition/repair.go",
			"d.distrust(id, d.Image.Broker(id).Loss)", "", seeds,
		},
		{
			"a crashed broker registers as ready", "controller/registration/registration.go",
			"case !h.CleanStop,", "case", seeds,
		},
		{
			"the best-log election takes the first report", "controller/transition/elect.go",
			"best := d.bestLog(reports)", "best := reports[0]", seeds,
		},
		{
			"a retried batch is appended again", "storage/producers/check.go",
			"return original, nil", "return Appended{}, nil", seeds,
		},
		{
			"a late marker ends the next transaction", "storage/producers/check.go",
			"case options.TransactionV2 && p.inTransaction(marker.ProducerEpoch):", "case false:", seeds,
		},
		{
			"a coordinator replies before the commit", "coordinator/shard/incarnation.go",
			"return in.awaitCommit(d.OnCommit, now)", "in.awaitCommit(d.OnCommit, now)\n\treturn Ticket{}", seeds,
		},
		{
			"a new coordinator does not resume markers", "coordinator/txn/machine.go",
			"if e := m.entries[id]; e.ending() {", "if e := m.entries[id]; false {", seeds,
		},
		{
			"an aborted transaction's offsets are shown", "coordinator/group/offsets.go",
			"commit && (current == nil", "(current == nil", seeds,
		},
		{
			"a new coordinator loads only to the watermark", "replication/partition/read.go",
			"p.log.Read(offset, p.log.Offsets().End, maxBytes, true)", "p.log.Read(offset, p.log.Offsets().HighWatermark, maxBytes, true)", seeds,
		},
		{
			"a loading coordinator takes commits for aborts", "coordinator/shard/partition.go",
			"into.ReplayMarker(marker.ProducerID, marker.Commit)", "into.ReplayMarker(marker.ProducerID, false)", seeds,
		},
		{
			"a log's folder is not synced", "storage/log_sync.go",
			"} else if job.unsynced.dir {", "} else if false {", powerLoss,
		},
		{
			"a replaced file is renamed before its fsync", "storage/vfs/vfs.go",
			"if err := SyncFile(fs, staged); err != nil {", "if err := error(nil); err != nil {", powerLoss,
		},
		{
			"a truncation is not synced", "storage/log_truncate.go",
			"errors.Join(active.Data.Sync(), l.fs().SyncDir(l.dir))", "error(nil)", powerLoss,
		},
		{
			"a failed fsync is retried", "storage/log_sync.go",
			"return l.refuse(err) // a failed fsync", "return err // a failed fsync", []string{"./storage", "-run", "TestScenario11AnError", "-failfast"},
		},
		{
			"the journal is not synced", "storage/journal/journal.go",
			"if err := vfs.SyncData(f.handle); err != nil {", "if err := vfs.ErrLocked; false {", powerLoss,
		},
		{
			"a journal file's name is not synced", "storage/journal/files.go",
			"if err := disk.SyncDir(j.options.Dir); err != nil {", "if err := error(nil); err != nil {", powerLoss,
		},
		{
			"a truncation voids no entries", "storage/log_journal.go",
			"return l.voidBelow(math.MaxInt64)", "return nil", powerLoss,
		},
		{
			"a deletion voids no entries", "storage/directory.go",
			"if err := d.voidDeleted(e.log); err != nil {", "if err := error(nil); err != nil {", powerLoss,
		},
		{
			"compaction voids no entries", "storage/log_compact_swap.go",
			"l.voidBelow(old[len(old)-1].Base+1)", "nil", powerLoss,
		},
		{
			"retention voids no entries", "storage/log_retention.go",
			"if err := l.voidBelow(l.sealedSyncedBelow); err != nil {", "if err := error(nil); err != nil {", powerLoss,
		},
		{
			"the journal is retired before its segments are synced", "storage/journal/files.go",
			"if err := syncLogs(logs); err != nil {", "if err := syncLogs(logs[:0]); err != nil {", powerLoss,
		},
		{
			"an entry counts behind an unsynced large batch", "storage/log_journal.go",
			"if synced >= d.bypassedTo && !d.recovered {", "if !d.recovered {", powerLoss,
		},
		{
			"a failed sync of the journal is retried", "storage/journal/journal.go",
			"if err := vfs.SyncData(f.handle); err != nil {\n\t\treturn j.fail(err)", "if err := vfs.SyncData(f.handle); err != nil {\n\t\tj.told = nil\n\t\treturn err", []string{"./storage", "-run", "TestAFailedSyncOfTheJournal"},
		},
		{
			"a leader's watermark does not wait for the journal", "replication/partition/sync.go",
			"return offsets.Synced, waiting,", "return offsets.End, waiting,", seeds,
		},
	}
}
