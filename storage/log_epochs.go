package storage

const epochsFile = "leader-epoch-checkpoint"

// BeginEpoch notes that a leader's appends start here, and returns the epoch's
// first offset. It writes nothing: recovery finds epochs in the batches.
// It never waits for I/O, and must not overlap an append or a truncation.
func (l *Log) BeginEpoch(epoch int32) (start int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.epochs = l.epochs.Begin(epoch, l.active().Next)
	if l.epochs.Last() != epoch {
		return l.active().Next, l.err
	}
	return l.epochs[len(l.epochs)-1].Start, l.err
}

// LastEpoch returns the newest leader epoch, or -1.
func (l *Log) LastEpoch() int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.epochs.Last()
}

// EndOfEpoch returns the largest epoch not above the given one, and its end.
// For an epoch newer than the log's, both are -1.
func (l *Log) EndOfEpoch(epoch int32) (int32, int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.epochs.EndFrom(epoch, l.start, l.active().Next)
}

// EpochAt returns the leader epoch of an offset, or -1.
func (l *Log) EpochAt(offset int64) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.epochs.At(offset)
}
