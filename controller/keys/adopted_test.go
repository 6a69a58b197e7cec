package keys

import (
	"testing"

	"sazava/internal/metadata"
)

func TestABackupDoesNotPassForKafkasLastWord(t *testing.T) {
	p := metadata.Partition{Replicas: []int32{1, 2}, LastKnown: []int32{2}, Election: metadata.KafkasElection}
	value, lasts := Lasting(Entry{Key: StateKey("orders", 0), Value: []byte(State(&p)), Revision: 1})
	if p.Election = metadata.CleanElection; !lasts || value != State(&p) {
		t.Errorf("a backup holds %s", value)
	}
}
