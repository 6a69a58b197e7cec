//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"sazava/registry/serde"
)

const (
	pythonPackages = "'confluent-kafka[avro,protobuf,json,schemaregistry]==2.16.*' grpcio-tools"
	nodePackages   = "@confluentinc/schemaregistry@1.10"
)

// Each client writes an order in each format, with a reference, and every client reads them all through another broker.
func TestRegistryClientsReadEachOthersRecords(t *testing.T) {
	c := startSite(t, 3, "schema.registry.listener=127.0.0.1:0")
	var urls []string
	for _, n := range c.Nodes {
		urls = append(urls, regexp.MustCompile(`registry\W+(http://[\d.:]+)`).FindStringSubmatch(n.Log())[1])
	}
	dir := t.TempDir()
	succeed(t, os.CopyFS(dir, os.DirFS("testdata/registry")))
	for _, line := range []string{
		"python3 -m venv venv", "venv/bin/pip install --quiet " + pythonPackages, "npm install --silent --ignore-scripts --prefix . " + nodePackages,
		"venv/bin/python -m grpc_tools.protoc -I. --python_out=. --include_imports --descriptor_set_out=order.desc money.proto order.proto",
	} {
		shellLine(t, dir, line).run()
	}
	formats := []struct {
		topic, suffix, reference, message string
		kind                              sr.SchemaType
	}{{"avro", "avsc", "common.Money", "", sr.TypeAvro}, {"json", "json", "money.json", "", sr.TypeJSON}, {"protobuf", "proto", "money.proto", "Basket.Order", sr.TypeProtobuf}}
	orders := func(writers ...string) (text string) {
		for _, f := range formats {
			for _, writer := range writers {
				text += f.topic + " " + writer + " 250\n"
			}
		}
		return text
	}
	readAll := func(count int) (records []*kgo.Record) {
		for consumer := c.client(t, kgo.ConsumeTopics("avro", "json", "protobuf")); len(records) < count; {
			fetches := consumer.PollFetches(patient(t))
			succeed(t, fetches.Err())
			records = append(records, fetches.Records()...)
		}
		return records
	}

	franz := must(sr.NewClient(sr.URLs(urls[0])))(t)
	for _, f := range formats {
		c.createTopic(t, f.topic, 1, 3)
		text := func(name string) string { return string(must(os.ReadFile(filepath.Join(dir, name+"."+f.suffix)))(t)) }
		money := must(franz.CreateSchema(t.Context(), "money."+f.suffix, sr.Schema{Type: f.kind, Schema: text("money")}))(t)
		order := sr.Schema{Type: f.kind, Schema: text("order"), References: []sr.SchemaReference{{Name: f.reference, Subject: money.Subject, Version: money.Version}}}
		stored := must(franz.CreateSchema(t.Context(), f.topic+"-value", order))(t)
		equal(t, "the version that is looked up", must(franz.LookupSchema(t.Context(), stored.Subject, order))(t), stored)
		equal(t, "the referrers", must(franz.SchemaReferences(t.Context(), money.Subject, 1))(t), []sr.SubjectSchema{stored})
		equal(t, "compatible with itself", must(franz.CheckCompatibility(t.Context(), stored.Subject, -1, order))(t).Is, true)
		encode := must(serde.New(franz).Encoder(t.Context(), serde.Choice{Subject: stored.Subject, Message: f.message}))(t)
		value := must(encode([]byte(`{"by":"go","price":{"cents":250}}`)))(t)
		id, _, err := new(sr.ConfluentHeader).DecodeID(value)
		succeed(t, err)
		equal(t, "the record's schema", must(franz.SchemaByID(t.Context(), id))(t), stored.Schema)
		c.send(t, []*kgo.Record{{Topic: f.topic, Value: value}})
	}

	var script struct {
		Read    []string
		Written []*kgo.Record
	}
	runScript := func(given []*kgo.Record) {
		output := shellLine(t, dir, "node client.cjs "+urls[1]+" "+urls[2]).input(string(must(json.Marshal(given))(t))).run()
		succeed(t, json.Unmarshal([]byte(output), &script))
	}
	runScript([]*kgo.Record{})
	c.send(t, script.Written)
	// Python writes twice: with the id before the value, and with the GUID in a header.
	all := orders("go", "javascript", "python", "python")
	equal(t, "what Python reads", shellLine(t, dir, fmt.Sprint("venv/bin/python client.py ", c.Bootstrap(), " ", urls[2], " ", urls[0], " 4")).run(), all)
	records := readAll(12)
	runScript(records)
	sameLines(t, "what JavaScript reads", strings.Join(script.Read, "\n"), all+orders("javascript"))

	var read []string
	for _, r := range records {
		var order struct {
			By    string
			Price struct{ Cents json.Number }
		}
		succeed(t, json.Unmarshal(must(serde.New(must(sr.NewClient(sr.URLs(urls[1])))(t)).Decode(t.Context(), r, serde.Value))(t).JSON, &order))
		read = append(read, fmt.Sprintln(r.Topic, order.By, order.Price.Cents))
	}
	sameLines(t, "what Go reads", strings.Join(read, ""), all)
	// Python and JavaScript sent Protobuf as descriptors, and all three spelt the other formats in their own ways.
	equal(t, "the versions", len(must(franz.AllSchemas(t.Context()))(t)), 6)
}
