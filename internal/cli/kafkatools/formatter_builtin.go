package kafkatools

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
	"sazava/internal/cli/recordjson"
)

// newFormat stands in for one of the formatter classes that Kafka ships.
func newFormat(class string, p client.Properties) (format, error) {
	// Kafka 4 puts nothing between these records. Before it the classes had other packages, and wrote lines.
	after, old := p["line.separator"], strings.HasPrefix(class, "kafka.")
	if old {
		after = "\n"
	}
	switch simpleName(class) {
	case "DefaultMessageFormatter", "LoggingMessageFormatter":
		return defaultFormat(p)
	case "NoOpMessageFormatter":
		return func(to []byte, _ *kgo.Record) ([]byte, error) { return to, nil }, nil
	case "OffsetsMessageFormatter":
		if old {
			return formatOffsetAsText, nil
		}
		return jsonFormat(recordjson.Offsets(false), after, 0, 1), nil
	case "GroupMetadataMessageFormatter":
		return jsonFormat(recordjson.Offsets(false), after, 2), nil
	case "ShareGroupMessageFormatter":
		return jsonFormat(recordjson.Offsets(false), after, 10, 11, 12, 13, 14, 15), nil
	case "TransactionLogMessageFormatter":
		return jsonFormat(recordjson.Transactions(), after, 0), nil
	case "ShareGroupStateMessageFormatter":
		return jsonFormat(recordjson.ShareState(), after, 0, 1), nil
	case "CheckpointFormatter":
		return mirrorFormat(2, func(key, value *kbin.Reader) string {
			return fmt.Sprintf("Checkpoint{consumerGroupId=%s, topicPartition=%s-%d, upstreamOffset=%d, downstreamOffset=%d, metadata=%s}",
				key.String(), key.String(), key.Int32(), value.Int64(), value.Int64(), value.String())
		}), nil
	case "HeartbeatFormatter":
		return mirrorFormat(2, func(key, value *kbin.Reader) string {
			return fmt.Sprintf("Heartbeat{sourceClusterAlias=%s, targetClusterAlias=%s, timestamp=%d}", key.String(), key.String(), value.Int64())
		}), nil
	case "OffsetSyncFormatter":
		return mirrorFormat(0, func(key, value *kbin.Reader) string {
			return fmt.Sprintf("OffsetSync{topicPartition=%s-%d, upstreamOffset=%d, downstreamOffset=%d}", key.String(), key.Int32(), value.Int64(), value.Int64())
		}), nil
	}
	return nil, fmt.Errorf("--formatter %s is not supported", class)
}

// jsonFormat writes the records of the given types, and passes over the others.
func jsonFormat(topic recordjson.Topic, after string, types ...int16) format {
	return func(to []byte, r *kgo.Record) ([]byte, error) {
		record, err := topic.Decode(r.Key, r.Value)
		if r.Key == nil || !slices.Contains(types, record.Type) {
			return to, nil
		}
		value := "null"
		if record.Value != "" {
			value = fmt.Sprintf(`{"version":%d,"data":%s}`, record.Version, record.Value)
		}
		return fmt.Appendf(to, `{"key":{"type":%d,"data":%s},"value":%s}%s`, record.Type, record.Key, value, after), err
	}
}

// formatOffsetAsText writes what Kafka 3 did.
func formatOffsetAsText(to []byte, r *kgo.Record) ([]byte, error) {
	if len(r.Key) < 2 || r.Key[0] != 0 || r.Key[1] > 1 {
		return to, nil
	}
	var key kmsg.OffsetCommitKey
	errKey := key.ReadFrom(r.Key)
	to = fmt.Appendf(to, "[%s,%s,%d]::", key.Group, key.Topic, key.Partition)
	if r.Value == nil {
		return append(to, "NULL\n"...), errKey
	}
	var value kmsg.OffsetCommitValue
	errValue := value.ReadFrom(r.Value)
	epoch, expiry := "Optional.empty", "None"
	if value.Version >= 3 && value.LeaderEpoch >= 0 {
		epoch = fmt.Sprintf("Optional[%d]", value.LeaderEpoch)
	}
	if value.Version == 1 && value.ExpireTimestamp >= 0 {
		expiry = fmt.Sprintf("Some(%d)", value.ExpireTimestamp)
	}
	return fmt.Appendf(to, "OffsetAndMetadata(offset=%d, leaderEpoch=%s, metadata=%s, commitTimestamp=%d, expireTimestamp=%s)\n",
		value.Offset, epoch, value.Metadata, value.CommitTimestamp, expiry), cmp.Or(errKey, errValue)
}

// mirrorFormat writes one of MirrorMaker's records, whose value starts with so many bytes of version.
func mirrorFormat(versionBytes int, line func(key, value *kbin.Reader) string) format {
	return func(to []byte, r *kgo.Record) ([]byte, error) {
		key, value := &kbin.Reader{Src: r.Key}, &kbin.Reader{Src: r.Value}
		value.Span(versionBytes)
		if to = append(to, line(key, value)+"\n"...); !key.Ok() || !value.Ok() {
			return nil, errors.New("the record is not one that this formatter reads")
		}
		return to, nil
	}
}
