package recordjson

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
)

// The compat suite compares whole logs with what Kafka's tools print.

func TestTagsAreShownOnlyIfKnownAndSet(t *testing.T) {
	const key, epoch = "\x00\x03\x00\x01g", "\x00\x00\x00\x00\x00\x05"
	for value, want := range map[string]string{
		epoch + "\x00": `{"epoch":5}`,
		epoch + "\x01\x00\x08\x00\x00\x00\x00\x00\x00\x00\x00":             `{"epoch":5}`,
		epoch + "\x02\x00\x08\x00\x00\x00\x00\x00\x00\x00\x09\x70\x01\xff": `{"epoch":5,"metadataHash":9}`,
	} {
		if record, err := Offsets(false).Decode([]byte(key), []byte(value)); record.Value != want || record.Key != `{"groupId":"g"}` || err != nil {
			t.Errorf("%q: %+v, %v", value, record, err)
		}
	}
	if _, err := Offsets(false).Decode([]byte(key), []byte(epoch+"\x01\x00\x01\x00")); err == nil {
		t.Error("a tag that is cut short was taken")
	}
}

func TestAnyBytesGiveJSONOrAnError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, topic := range []Topic{Offsets(true), Transactions(), ShareState()} {
		for kind := range topic {
			for range 300 {
				value := make([]byte, random.IntN(80))
				for i := range value {
					value[i] = []byte{0, 0, 0, 1, 1, 2, '"', 0xff}[random.IntN(8)]
				}
				record, err := topic.Decode(append([]byte{0, byte(kind)}, make([]byte, 24)...), value)
				if err == nil && (!json.Valid([]byte(record.Key)) || !json.Valid([]byte(record.Value))) {
					t.Fatalf("type %d, %q: %+v", kind, value, record)
				}
			}
		}
	}
}
