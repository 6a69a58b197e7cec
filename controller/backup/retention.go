package backup

import "time"

// A voter keeps its newest backups, and the last of each of the latest hours that have one.
const newestKept, hoursKept = 2, 24

// Surplus takes the times of a voter's backups, the newest first, and returns the positions of those to remove.
func Surplus(taken []time.Time) (positions []int) {
	hours := 0
	for i, at := range taken {
		lastOfHour := i == 0 || !at.Truncate(time.Hour).Equal(taken[i-1].Truncate(time.Hour))
		if lastOfHour {
			hours++
		}
		if i >= newestKept && (!lastOfHour || hours > hoursKept) {
			positions = append(positions, i)
		}
	}
	return positions
}
