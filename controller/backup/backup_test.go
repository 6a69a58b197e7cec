package backup

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"sazava/controller/keys"
	"sazava/internal/metadata"
)

var now = time.Unix(1_800_000_000, 0).UTC()

func TestOnlyAWholeBackupIsRead(t *testing.T) {
	cluster := keys.Cluster{ClusterID: "c", StoreID: "s", Level: metadata.NewestLevel, RevisionOffset: 100}
	taken, err := Of([]keys.Entry{{Key: keys.BrokersPrefix + "1", Value: []byte("{}"), Lease: 7}, {Key: keys.ClusterKey, Value: []byte(cluster.Value())}}, 5, now)
	if err != nil || taken.Revision != 105 || len(taken.Keys) > 0 {
		t.Fatalf("the backup is %+v, %v", taken, err)
	}
	file := taken.Encode()
	taken.Kind = kind
	for i := range 8 * len(file) {
		flipped := slices.Clone(file)
		flipped[i/8] ^= 1 << (i % 8)
		// The header has bits that mean nothing.
		if read, err := Decode(flipped); err == nil && !reflect.DeepEqual(read, taken) {
			t.Fatalf("with bit %d flipped it reads %+v", i, read)
		}
		if _, err := Decode(file[:i/8]); err == nil {
			t.Fatalf("%d of its %d bytes pass for a backup", i/8, len(file))
		}
	}
	if read, err := Decode(file); err != nil || !reflect.DeepEqual(read, taken) {
		t.Errorf("it reads %+v, %v", read, err)
	}
}

func TestEachRestoreStartsAboveTheLast(t *testing.T) {
	b := &Backup{Revision: 5, TakenAt: now}
	first := b.RestoredRevision(0, now)
	if later := b.RestoredRevision(0, now.Add(time.Minute)); later < first+60_000 {
		t.Errorf("a minute after %d comes %d", first, later)
	}
	if setBack := b.RestoredRevision(first+9, now.Add(-time.Hour)); setBack <= first+9 {
		t.Errorf("with the clock set back, %d follows %d", setBack, first+9)
	}
}

func TestTheNewestAndOneOfEachHourAreKept(t *testing.T) {
	var taken []time.Time
	for i := range 200 {
		taken = append(taken, now.Truncate(time.Hour).Add(-time.Duration(i+1)*10*time.Minute))
	}
	surplus := Surplus(taken)
	if kept := len(taken) - len(surplus); kept != hoursKept+1 || surplus[0] != newestKept || slices.Contains(surplus, 6) {
		t.Errorf("%d are kept, and %v go", kept, surplus)
	}
}
