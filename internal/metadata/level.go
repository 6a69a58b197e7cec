package metadata

import "fmt"

// A Level says what the nodes of a cluster may store and send. It rises once
// every known node runs a release that reads the higher level, and never falls.
type Level int16

const (
	// Level1 is that of the first release.
	Level1 Level = 1
	// Level2 brings the changes that docs/operate/upgrading.md lists.
	Level2 Level = 2

	// NewestLevel is the highest that this release can run at.
	NewestLevel = Level2
)

// Check refuses a level that this release cannot run at.
func (l Level) Check() error {
	if l > NewestLevel {
		return fmt.Errorf("the cluster is at level %d, and this release reads up to %d: run a newer release", l, NewestLevel)
	}
	return nil
}

// Level returns the cluster's level.
func (i *Image) Level() Level { return max(i.level, Level1) }

// SetLevel sets the cluster's level.
func (d *Draft) SetLevel(level Level) { d.next.level = level }

// ReadableLevel returns the highest level that every registered or known broker can run at.
func (i *Image) ReadableLevel() Level {
	level := NewestLevel
	for _, b := range i.brokers {
		level = min(level, b.Level)
	}
	for _, b := range i.known {
		level = min(level, b.Level)
	}
	return max(level, Level1)
}

// LevelFeature is the name under which ApiVersions shows the level.
const LevelFeature = "sazava.level"
