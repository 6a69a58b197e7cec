package logtypes

import "errors"

// ErrDamaged refuses a read of records that are known to be damaged. It passes once they are mended or set aside.
var ErrDamaged = errors.New("the records are damaged and wait to be mended")

// Damage is the offsets, from From and below To, whose batches a log cannot read.
type Damage struct{ From, To int64 }

// A Copy is what another replica holds of the offsets of some Damage.
type Copy struct {
	// Batches are as they were received, and may be damaged too.
	Batches []byte
	// Whole says that the replica left out nothing that it knows of, so that a gap is compaction's.
	Whole bool
}

// A Patch is what the other replicas have answered.
type Patch struct {
	Damage
	// Below is To, or less if the copies were too large to fetch at once.
	Below  int64
	Copies []Copy
	// Final says that every replica has answered, so that what none holds is lost.
	Final bool
}

// Patched is the outcome of a Patch.
type Patched int8

const (
	// Waiting means that nothing has changed, since a replica that did not answer may have the records.
	Waiting Patched = iota
	// Mended means that the records are back.
	Mended
	// SetAside means that some have no sound copy, and that the log goes on without them.
	SetAside
)
