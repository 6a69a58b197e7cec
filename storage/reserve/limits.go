package reserve

const (
	stepMin = 128 << 10
	stepMax = 4 << 20

	floorMax = 256 << 20
)

// Floor returns how much of a volume of that size appends leave free.
func Floor(total int64) int64 { return min(total/16, floorMax) }

// CompactionFloor is below Floor, since compaction is what makes room.
func CompactionFloor(total int64) int64 { return Floor(total) / 4 }

// step is the unit in which a reserve on a volume of that size is taken and given back.
func step(total int64) int64 { return min(max(total/256, stepMin), stepMax) }

// wanted returns what a reserve of so many steps should hold, if it holds held now.
//
// It grows only into room that lies above half the floor, and so before appends go on. It gives
// one step at a time when the volume is as good as full. It keeps half for needs that are certain,
// because a program that is still writing takes whatever is given.
func wanted(steps, held, total, usable int64) int64 {
	step := step(total)
	if usable < step/2 {
		return min(held, max(held-step, steps*step/2))
	}
	return max(held, min(steps*step, held+usable-max(Floor(total)/2, step)))
}
