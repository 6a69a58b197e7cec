package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sazava/brokertest"
)

func savedAs(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	succeed(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestSchemas(t *testing.T) {
	s := newShell(t, 1)
	long := savedAs(t, "long.avsc", "\xff\xfe\"\x00l\x00o\x00n\x00g\x00\"\x00\r\x00\n\x00") // as PowerShell saves it
	s.prints("schema list --json", "[]\n")
	s.feed(`"int"`, "schema register a/b - -t avro")
	s.prints("schema check a/b "+long, "It is compatible.\n")
	s.prints("schema register a/b "+long, "It is version 2 of a/b, and has the id 2.\n")
	if out, err := s.try(`"null"`, "schema check a/b - -t avro"); err == nil || !strings.Contains(out, "TYPE_MISMATCH") {
		t.Errorf("got %q, %v", out, err)
	}
	s.fails("", "schema register a/b "+savedAs(t, "x.json", "{}"), "--type")
	s.fails("", "schema register a/b "+savedAs(t, "x.avsc", "\"\xe9\""), "UTF-8")
	s.shows("schema list", "a/b 2 2 AVRO")
	s.prints("schema show a/b --version 1", "\"int\"\n")
	s.prints("schema show --id 2", "\"long\"\n")
	s.prints("__complete schema show a", "a/b\n:4\n")
	s.shows("schema config a/b --compatibility none --policy lenient --mode readonly", "NONE LENIENT READONLY")
	s.shows("schema config a/b --compatibility full --mode readwrite", "FULL LENIENT READWRITE")
	s.shows("schema config", "BACKWARD STRICT READWRITE")
	s.fails("", "schema delete a/b --version 0", "count from 1")
	s.run("schema delete a/b --version 1")
	s.shows("schema versions a/b --deleted", "a/b 1 1 AVRO", "a/b 2 2 AVRO")
	s.prints("schema delete a/b", "Deleted 1 version of a/b.\n")
	s.fails("", "schema delete a/b --permanent", "--yes")
	s.prints("schema delete a/b --permanent --yes", "Deleted 2 versions of a/b.\n")
	s.fails("", "schema show --id 2", "not found")
}

func TestRecordsAreEncodedAndDecodedThroughEitherRegistry(t *testing.T) {
	s := newShell(t, 1, "share.coordinator.state.topic.num.partitions=1")
	s.fails("{}\n", "produce t --encode", "'t-value' not found")
	s.run("schema register money " + savedAs(t, "money.proto", `syntax = "proto3"; message Money { int32 cents = 1; }`))
	s.run("schema register t-value -r money.proto=money " + savedAs(t, "t.proto", `syntax = "proto3"; import "money.proto"; message A {} message Order { Money price = 1; }`))
	s.feed(`"string"`, "schema register t-key - -t avro")
	const line = `"a"={"price":{"cents":5}}`
	s.feed("\ufeff"+line+"\r\n\r\n\"b\"=\r\n", "produce t -K = -Z --encode-key --value-message Order")
	s.prints("consume t -n 1 --raw", "\x00\x00\x00\x00\x02\x02\x02\x0a\x02\x08\x05")
	s.fails(`{"cost":1}`, "produce t --value-schema t-value@1 --value-message Order", "cost")
	s.feed("plain\n", "produce t")
	const decoded = line + "\n\"b\"=\n=plain\n"
	s.prints("consume t -e -K = --decode --decode-key", decoded)
	s.prints("consume t --share q -n 3 -K = --decode --decode-key", decoded)

	// Another cluster holds the records, and the first only their schemas.
	other := &shell{t: t, env: map[string]string{
		"SAZAVA_BOOTSTRAP_SERVER": brokertest.Start(t, 1, "schema.registry.enable=false").Addrs()[0], "SAZAVA_REGISTRY": s.cluster.RegistryURLs()[0],
	}}
	other.feed(s.run("consume t -n 2 --json --decode --decode-key"), "produce t --json --key-schema 3 --value-message Order")
	other.prints("consume t -e -K = --decode --decode-key", line+"\n\"b\"=\n")
	other.shows("schema list -b nowhere", "t-key 1 3 AVRO")
	delete(other.env, "SAZAVA_REGISTRY")
	other.fails("", "consume t -e --decode", "--registry")
}
