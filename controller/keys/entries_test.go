package keys

import (
	"testing"

	"sazava/internal/metadata"
)

func TestAReloadDropsTheSecurityRecordsThatWentMeanwhile(t *testing.T) {
	const name = "CN=a/b %"
	for kind := range metadata.EntryKinds {
		stored := Entry{Key: EntryKey(kind, name), Value: []byte(Configs(map[string]string{"k": "v"})), Revision: 1}
		view, err := View{Image: new(metadata.Image)}.Advance([]Entry{stored}, 1)
		if err != nil || view.Image.Entries(kind).Get(name).Values["k"] != "v" {
			t.Fatalf("%s was not read: %v", stored.Key, err)
		}
		if view, err = view.Reload(nil, 2); err != nil || view.Image.Entries(kind) != (metadata.Entries{}) {
			t.Fatalf("%s is still there: %v", stored.Key, err)
		}
	}
}
