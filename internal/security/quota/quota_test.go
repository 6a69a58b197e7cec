package quota

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"sazava/internal/metadata"
)

func stored(kind Kind, rates map[Entity]int) metadata.Entries {
	draft := new(metadata.Image).Edit()
	for entity, rate := range rates {
		draft.SetEntry(metadata.QuotaEntries, entity.Key(), &metadata.Entry{Name: entity.Key(), Values: map[string]string{kind.Key(): strconv.Itoa(rate)}})
	}
	return draft.Image(1).Entries(metadata.QuotaEntries)
}

var (
	ann, app  = Part{true, "ann"}, Part{true, "app"}
	byDefault = Part{Present: true}
	start     = time.Unix(1000, 0)
)

func TestPrecedenceAndSharing(t *testing.T) {
	order := []Entity{{ann, app}, {ann, byDefault}, {User: ann}, {byDefault, app}, {byDefault, byDefault}, {User: byDefault}, {Client: app}, {Client: byDefault}}
	rates := map[Entity]int{}
	for i, entity := range order {
		rates[entity] = 100 + i
	}
	for _, entity := range order {
		quotas := stored(FetchedBytes, rates)
		limits := Find(quotas, "ann", "app")
		if limits[FetchedBytes].rate != float64(rates[entity]) || limits.Has(ProducedBytes) {
			t.Errorf("got %+v, want the quota of %v", limits, entity)
		}
		alone := stored(FetchedBytes, map[Entity]int{entity: 1})
		shares := func(user, client string) bool {
			return Find(alone, user, client)[FetchedBytes].account == Find(alone, "ann", "app")[FetchedBytes].account
		}
		if shares("bob", "app") == entity.User.Present || shares("ann", "other") == entity.Client.Present {
			t.Errorf("the quota of %v is shared by the wrong clients", entity)
		}
		delete(rates, entity)
	}
}

func TestOddNamesKeepTheirOwnEntity(t *testing.T) {
	for _, name := range []string{"<default>", "a:b", "CN=a b,O=c/d+%", "\xff"} {
		if entity := (Entity{Part{true, name}, byDefault}); ParseKey(entity.Key()) != entity {
			t.Errorf("%q came back as %v", name, ParseKey(entity.Key()))
		}
	}
}

func TestAClientWaitsForWhatExceedsItsBurst(t *testing.T) {
	ledger, limits := NewLedger(10*time.Second), Find(stored(ProducedBytes, map[Entity]int{{User: ann}: 1000}), "ann", "")
	for _, step := range []struct {
		second, bytes int
		want          time.Duration
	}{
		{0, 10_000, 0}, {0, 2500, 2500 * time.Millisecond}, {2, 0, 500 * time.Millisecond}, {1, 0, 500 * time.Millisecond}, {3, 500, 0},
		{1000, 11_000, time.Second}, {1000, 1 << 30, waitMax},
	} {
		if got := ledger.Charge(&limits, ProducedBytes, float64(step.bytes), start.Add(time.Duration(step.second)*time.Second)); got != step.want {
			t.Errorf("%+v: got %v", step, got)
		}
	}
}

func TestMadeUpClientIDsShareOneBucketOnceTheLedgerIsFull(t *testing.T) {
	ledger, quotas := NewLedger(time.Second), stored(ProducedBytes, map[Entity]int{{Client: byDefault}: 100})
	for i := range bucketsMax {
		key := account{byte(i), byte(i >> 8)}
		ledger.stripeOf(key).buckets[key] = bucket{1, 1, start}
	}
	buckets := func() (count int) {
		for i := range ledger.stripes {
			count += len(ledger.stripes[i].buckets)
		}
		return count
	}
	charge := func(client string, at time.Time) time.Duration {
		return ledger.Charge(new(Find(quotas, "", client)), ProducedBytes, 100, at)
	}
	if first, second := charge("a", start), charge("b", start); first != 0 || second != time.Second || buckets() != bucketsMax+1 {
		t.Errorf("waits %v and %v, with %d buckets", first, second, buckets())
	}
	const later = 1000 // enough to reach every stripe
	for i := range later {
		if wait := charge(fmt.Sprint("c", i), start.Add(time.Minute)); wait != 0 {
			t.Fatalf("a minute later: wait %v", wait)
		}
	}
	if buckets() != later {
		t.Errorf("a minute later: %d buckets for %d clients", buckets(), later)
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	for _, value := range []float64{0, -1, 1.5, math.NaN(), math.Inf(1)} {
		if _, err := FormatValue(ProducedBytes.Key(), value); err == nil {
			t.Errorf("%v was taken", value)
		}
	}
}
