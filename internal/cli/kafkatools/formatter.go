package kafkatools

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/cli/client"
)

type (
	format = func(to []byte, record *kgo.Record) ([]byte, error)
	// A decoder does the work of a Java deserializer, on bytes that are not null.
	decoder func(to, data []byte) ([]byte, error)
)

// formatter declares the flags that shape the consumer's output, and returns their reader.
func (r *run) formatter() func() (format, error) {
	class := r.String("formatter", "DefaultMessageFormatter", "one of Kafka's own formatter `class`es")
	file := r.String("formatter-config", "", "a `file` of formatter properties")
	pairs := r.StringArray("formatter-property", nil, "`key=value`: print.timestamp, print.partition, print.offset, print.epoch, print.headers,\n"+
		"print.key, print.value, key.separator, line.separator, headers.separator, null.literal")
	r.String("key-deserializer", "", "one of Kafka's `class`es for strings and numbers")
	r.String("value-deserializer", "", "likewise")
	skip := r.Bool("skip-message-on-error", false, "go on after a record that cannot be deserialized")
	return func() (format, error) {
		p := client.Properties{}
		r.copyFlags(p, map[string]string{"key-deserializer": "key.deserializer", "value-deserializer": "value.deserializer"})
		if err := p.Read(*file, *pairs...); err != nil {
			return nil, err
		}
		write, err := newFormat(*class, p)
		return func(to []byte, record *kgo.Record) ([]byte, error) {
			line, err := write(to, record)
			if err != nil && *skip {
				r.warnf("Skipping offset %d of %s-%d: %v\n", record.Offset, record.Topic, record.Partition, err)
				return to, nil
			}
			return line, err
		}, err
	}
}

func defaultFormat(p client.Properties) (format, error) {
	setting := func(key, otherwise string) string {
		if value, ok := p[key]; ok {
			return value
		}
		return otherwise
	}
	null := setting("null.literal", "null")
	key, errKey := newDecoder(p["key.deserializer"], null)
	value, errValue := newDecoder(p["value.deserializer"], null)
	header, errHeader := newDecoder(p["headers.deserializer"], null)
	var fields []format
	add := func(property, otherwise string, field format) {
		if isTrue(setting(property, otherwise)) {
			fields = append(fields, field)
		}
	}
	add("print.timestamp", "", formatTimestamp)
	add("print.partition", "", func(to []byte, r *kgo.Record) ([]byte, error) {
		return fmt.Appendf(to, "Partition:%d", r.Partition), nil
	})
	add("print.offset", "", func(to []byte, r *kgo.Record) ([]byte, error) { return fmt.Appendf(to, "Offset:%d", r.Offset), nil })
	add("print.delivery", "", func(to []byte, r *kgo.Record) ([]byte, error) {
		if count := r.DeliveryCount(); count > 0 {
			return fmt.Appendf(to, "Delivery:%d", count), nil
		}
		return append(to, "Delivery:NOT_PRESENT"...), nil
	})
	add("print.epoch", "", func(to []byte, r *kgo.Record) ([]byte, error) {
		if r.LeaderEpoch < 0 {
			return append(to, "Epoch:NOT_PRESENT"...), nil
		}
		return fmt.Appendf(to, "Epoch:%d", r.LeaderEpoch), nil
	})
	add("print.headers", "", formatHeaders(header, setting("headers.separator", ",")))
	add("print.key", "", func(to []byte, r *kgo.Record) ([]byte, error) { return key(to, r.Key) })
	add("print.value", "true", func(to []byte, r *kgo.Record) ([]byte, error) { return value(to, r.Value) })
	between, after := setting("key.separator", "\t"), setting("line.separator", "\n")
	return func(to []byte, record *kgo.Record) (_ []byte, err error) {
		for i, field := range fields {
			if to, err = field(to, record); err != nil {
				return nil, err
			}
			if i < len(fields)-1 {
				to = append(to, between...)
			} else {
				to = append(to, after...)
			}
		}
		return to, nil
	}, cmp.Or(errKey, errValue, errHeader)
}

func formatTimestamp(to []byte, r *kgo.Record) ([]byte, error) {
	switch r.Attrs.TimestampType() {
	case 0:
		return fmt.Appendf(to, "CreateTime:%d", r.Timestamp.UnixMilli()), nil
	case 1:
		return fmt.Appendf(to, "LogAppendTime:%d", r.Timestamp.UnixMilli()), nil
	}
	return append(to, "NO_TIMESTAMP"...), nil
}

func formatHeaders(decode decoder, between string) format {
	return func(to []byte, r *kgo.Record) (_ []byte, err error) {
		if len(r.Headers) == 0 {
			return append(to, "NO_HEADERS"...), nil
		}
		for i, header := range r.Headers {
			if i > 0 {
				to = append(to, between...)
			}
			if to, err = decode(append(to, header.Key+":"...), header.Value); err != nil {
				return nil, err
			}
		}
		return to, nil
	}
}

func newDecoder(class, null string) (decoder, error) {
	raw := func(to, data []byte) ([]byte, error) { return append(to, data...), nil }
	decode, ok := map[string]decoder{
		"": raw, "StringDeserializer": raw,
		"ShortDeserializer":   number(2, func(bits uint64) string { return fmt.Sprint(int16(bits)) }),
		"IntegerDeserializer": number(4, func(bits uint64) string { return fmt.Sprint(int32(bits)) }),
		"LongDeserializer":    number(8, func(bits uint64) string { return fmt.Sprint(int64(bits)) }),
		"FloatDeserializer":   number(4, func(bits uint64) string { return javaFloat(float64(math.Float32frombits(uint32(bits))), 32) }),
		"DoubleDeserializer":  number(8, func(bits uint64) string { return javaFloat(math.Float64frombits(bits), 64) }),
	}[simpleName(class)]
	if !ok {
		return nil, fmt.Errorf("the deserializer %s is not supported", class)
	}
	return func(to, data []byte) ([]byte, error) {
		if data == nil {
			return append(to, null...), nil
		}
		return decode(to, data)
	}, nil
}

func number(size int, show func(bits uint64) string) decoder {
	return func(to, data []byte) ([]byte, error) {
		if len(data) != size {
			return nil, fmt.Errorf("the deserializer needs %d bytes, and got %d", size, len(data))
		}
		var padded [8]byte
		copy(padded[8-size:], data)
		return append(to, show(binary.BigEndian.Uint64(padded[:]))...), nil
	}
}

// javaFloat writes a number as Double.toString does: 5.0, 0.25, 1.048576E7.
func javaFloat(f float64, bits int) string {
	withPoint := func(digits string) string {
		if strings.Contains(digits, ".") {
			return digits
		}
		return digits + ".0"
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(f))
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.FormatFloat(f, 'f', -1, bits))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, bits), "e")
	power, _ := strconv.Atoi(exponent)
	return fmt.Sprintf("%sE%d", withPoint(digits), power)
}
