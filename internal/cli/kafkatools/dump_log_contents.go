package kafkatools

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"sazava/internal/cli/recordjson"
)

// A contentDecoder returns the text of a record's key and value, or nil for one that is not shown.
type contentDecoder func(key, value []byte, offset int64) (keyText, valueText []byte, err error)

// contentFlags declares the flags that say how keys and values are shown, and returns their reader.
func (r *run) contentFlags() func() (contentDecoder, error) {
	r.Bool("print-data-log", false, "show keys and values")
	keyClass := r.optional("key-decoder-class", "StringDecoder", "StringDecoder, IntegerDecoder or LongDecoder")
	valueClass := r.optional("value-decoder-class", "StringDecoder", "likewise")
	r.Bool("offsets-decoder", false, "the log is of __consumer_offsets")
	r.Bool("transaction-log-decoder", false, "the log is of __transaction_state")
	r.Bool("share-group-state-decoder", false, "the log is of __share_group_state")
	r.Bool("cluster-metadata-decoder", false, "is not supported")
	r.Bool("remote-log-metadata-decoder", false, "is not supported")
	return func() (contentDecoder, error) {
		switch unsupported := r.given("cluster-metadata-decoder", "remote-log-metadata-decoder"); {
		case len(unsupported) > 0:
			return nil, fmt.Errorf("--%s is not supported: Sazava writes no such log", unsupported[0])
		case r.Changed("offsets-decoder"):
			return coordinatorContents(recordjson.Offsets(true)), nil
		case r.Changed("transaction-log-decoder"):
			return coordinatorContents(recordjson.Transactions()), nil
		case r.Changed("share-group-state-decoder"):
			return coordinatorContents(recordjson.ShareState()), nil
		case len(r.given("print-data-log", "key-decoder-class", "value-decoder-class")) == 0:
			return nil, nil
		}
		decodeKey, errKey := fieldDecoder(*keyClass)
		decodeValue, errValue := fieldDecoder(*valueClass)
		return func(key, value []byte, _ int64) ([]byte, []byte, error) {
			key, errKey := decodeKey(key)
			value, errValue := decodeValue(value)
			return key, value, cmp.Or(errKey, errValue)
		}, cmp.Or(errKey, errValue)
	}
}

func fieldDecoder(class string) (func([]byte) ([]byte, error), error) {
	name, _ := strings.CutSuffix(cmp.Or(simpleName(class), "StringDecoder"), "Decoder")
	decode, err := newDecoder(name+"Deserializer", "")
	if err != nil {
		return nil, fmt.Errorf("the decoder %s is not supported", class)
	}
	return func(data []byte) ([]byte, error) {
		if data == nil {
			return nil, nil
		}
		text, err := decode([]byte{}, data)
		return append([]byte{}, string(bytes.Runes(text))...), err // As in Java, each byte that is not UTF-8 becomes U+FFFD.
	}, nil
}

func coordinatorContents(topic recordjson.Topic) contentDecoder {
	return func(key, value []byte, offset int64) ([]byte, []byte, error) {
		record, err := topic.Decode(key, value)
		switch {
		case key == nil:
			return nil, nil, errors.New("the record has no key, so it is not of that topic")
		case errors.Is(err, recordjson.ErrUnknownType):
			return fmt.Appendf(nil, "Unknown record type %d at offset %d, skipping.", record.Type, offset), nil, nil
		case err != nil:
			return fmt.Appendf(nil, "Error at offset %d, skipping. %v", offset, err), nil, nil
		}
		key = fmt.Appendf(nil, `{"type":"%d","data":%s}`, record.Type, record.Key)
		if value == nil {
			return key, []byte("<DELETE>"), nil
		}
		return key, fmt.Appendf(nil, `{"version":"%d","data":%s}`, record.Version, record.Value), nil
	}
}
