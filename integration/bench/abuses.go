package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// An abuse is one kind of bad client.
type abuse struct {
	name        string
	connections int
	bytes       []byte
	// send returns when the broker has ended the connection, or ctx has ended.
	send func(ctx context.Context, c *conn, bytes []byte) error
}

func (a abuse) repeat(ctx context.Context, broker string) {
	const pause = 200 * time.Millisecond
	for ; ctx.Err() == nil; time.Sleep(pause) {
		if c, err := dial(ctx, broker); err == nil {
			_ = a.send(ctx, c, a.bytes) // being thrown out is the usual end
			c.close()
		}
	}
}

func abuses(t topic) []abuse {
	const mostItems = 124_000
	huge := encode(nil, produceRequest(t.name, make([]byte, 99<<20), 0))
	large := encode(nil, produceRequest(t.name, make([]byte, 1<<20), 0))
	all := []abuse{
		{"malformed header", 20, []byte("\x00\x00\x00\x10this is not Kafka"), insist},
		{"malformed size", 20, bytes.Repeat([]byte{0x7f}, 100), insist},
		{"malformed body", 20, resized(encode(nil, manyTopics(10_000))[:20_000]), insist},
		{"huge", 8, huge, insist},
		{"slow header", 500, huge[:9], hang},
		{"slow huge", 8, huge[:len(huge)-1], hang},
		{"slow large", 200, large[:len(large)-1], hang},
		{"slow trickle", 200, large, trickle},
		{"never reading records", 100, encode(nil, manyFetches(t, 1, 32<<20)), neverRead},
		{"never reading copies", 50, encode(nil, manyFetches(t, 2000, 30<<10)), neverRead},
		{"too many items", 8, encode(nil, &kmsg.DescribeGroupsRequest{Version: 5, Groups: make([]string, 8_000_000)}), insist},
		{"too many tags", 8, encode(nil, taggedJoin(1_000_000)), insist},
		{"refused records", 8, encode(nil, produceRequest(t.name, misnumbered(), make([]int32, 1000)...)), insist},
		{"bomb of zstd", 100, bomb(t, zstdAttribute, zstdZeros), insist},
		{"bomb of gzip", 100, bomb(t, gzipAttribute, gzipZeros), insist},
	}
	for _, amplifier := range []struct{ items, connections int }{{mostItems, 2}, {1900, 20}} {
		for _, req := range amplifiers(t, amplifier.items) {
			name, frame := "amplifying "+kmsg.NameForKey(req.Key())+" "+strconv.Itoa(amplifier.items), encode(nil, req)
			all = append(all, abuse{name, amplifier.connections, frame, insist}, abuse{name + " unread", amplifier.connections, frame, neverRead})
		}
	}
	return all
}

// amplifiers returns requests of many small items, each of which has a large answer.
func amplifiers(t topic, items int) []kmsg.Request {
	names, configs := make([]string, items), make([]kmsg.DescribeConfigsRequestResource, items)
	for i := range names {
		names[i] = strconv.Itoa(i)
		configs[i] = kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: names[i]}
	}
	longName, indexes := strings.Repeat("x", 30_000), make([]int32, items)
	for i := range indexes {
		indexes[i] = int32(i)
	}
	return []kmsg.Request{
		manyTopics(items), taggedJoin(items / 2), manyFetches(topic{name: "absent"}, items, 1),
		produceRequest(t.name, nil, make([]int32, items)...), produceRequest(longName, nil, indexes...),
		&kmsg.DescribeGroupsRequest{Version: 6, Groups: names},
		&kmsg.DescribeConfigsRequest{Version: 4, Resources: configs, IncludeSynonyms: true, IncludeDocumentation: true},
		&kmsg.OffsetFetchRequest{Version: 7, Group: "g", Topics: []kmsg.OffsetFetchRequestTopic{{Topic: t.name, Partitions: indexes}}},
		&kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: longName, Partitions: indexes}}},
		&kmsg.ElectLeadersRequest{Version: 2, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: longName, Partitions: indexes}}},
	}
}

func manyTopics(count int) kmsg.Request {
	req := &kmsg.MetadataRequest{Version: 9, Topics: make([]kmsg.MetadataRequestTopic, count)}
	for i := range req.Topics {
		req.Topics[i].Topic = new(strconv.Itoa(i))
	}
	return req
}

func taggedJoin(protocols int) kmsg.Request {
	var tagged kmsg.JoinGroupRequestProtocol
	tagged.UnknownTags.Set(1, nil)
	return &kmsg.JoinGroupRequest{Version: 9, Group: "g", Protocols: slices.Repeat([]kmsg.JoinGroupRequestProtocol{tagged}, protocols)}
}

// manyFetches names the topic's first partition that many times.
func manyFetches(t topic, times int, bytesEach int32) kmsg.Request {
	req := fetchRequest(t.name, 0, 0)
	req.Topics[0].Partitions[0].PartitionMaxBytes = bytesEach
	req.Topics[0].Partitions = slices.Repeat(req.Topics[0].Partitions, times)
	return req
}

func resized(frame []byte) []byte {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

// misnumbered returns a small batch of a thousand records, each of which is refused.
func misnumbered() []byte {
	record := kmsg.Record{Length: 6, OffsetDelta: -1}
	encoder, _ := zstd.NewWriter(nil) // fails only on a bad option
	records := encoder.EncodeAll(bytes.Repeat(record.AppendTo(nil), 1000), nil)
	batch := kmsg.RecordBatch{Magic: 2, Attributes: zstdAttribute, NumRecords: 1000, LastOffsetDelta: 999, Records: records}
	return seal(batch, producer{-1, -1}, -1)
}

const gzipAttribute = 1

// bomb returns a Produce of 256 MiB of zeros.
func bomb(t topic, attributes int16, compress func(io.Writer) io.WriteCloser) []byte {
	var compressed bytes.Buffer
	writer, zeros := compress(&compressed), make([]byte, 1<<20)
	for range 256 {
		_, _ = writer.Write(zeros) // a Buffer takes all
	}
	_ = writer.Close()
	batch := kmsg.RecordBatch{Magic: 2, Attributes: attributes, NumRecords: 1, Records: compressed.Bytes()}
	return encode(nil, produceRequest(t.name, seal(batch, producer{-1, -1}, -1), 0))
}

func gzipZeros(to io.Writer) io.WriteCloser { return gzip.NewWriter(to) }

func zstdZeros(to io.Writer) io.WriteCloser {
	writer, _ := zstd.NewWriter(to, zstd.WithWindowSize(128<<20)) // fails only on a bad option
	return writer
}

// insist sends the same again after each reply.
func insist(_ context.Context, c *conn, bytes []byte) error {
	for {
		var size uint32
		if _, err := c.Write(bytes); err != nil {
			return err
		} else if err := binary.Read(c.in, binary.BigEndian, &size); err != nil {
			return err
		} else if _, err := c.in.Discard(int(size)); err != nil {
			return err
		}
	}
}

func neverRead(_ context.Context, c *conn, bytes []byte) error {
	for {
		if _, err := c.Write(bytes); err != nil {
			return err
		}
	}
}

// hang never sends the rest.
func hang(_ context.Context, c *conn, bytes []byte) error {
	if _, err := c.Write(bytes); err != nil {
		return err
	}
	_, err := c.in.ReadByte()
	return err
}

func trickle(_ context.Context, c *conn, bytes []byte) error {
	for piece := range slices.Chunk(bytes, 16) {
		if _, err := c.Write(piece); err != nil {
			return err
		}
		time.Sleep(500 * time.Millisecond)
	}
	return nil
}
