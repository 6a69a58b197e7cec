package kafkatools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/cli/client"
	"sazava/internal/javaregex"
)

func consoleProducer(ctx context.Context, r *run) error {
	properties := r.recordConnection("console-producer")
	topic := r.String("topic", "", "the topic to write to")
	oneByOne := r.Bool("sync", false, "wait for each record before reading the next")
	readerFile := r.String("reader-config", "", "a `file` of reader properties")
	readerPairs := r.StringArray("reader-property", nil, "`key=value`: parse.key, key.separator, parse.headers, headers.delimiter,\n"+
		"headers.separator, headers.key.separator, null.marker, ignore.error")
	class := r.String("line-reader", "LineMessageReader", "only this `class` is supported")
	r.optional("compression-codec", "gzip", "none, gzip, snappy, lz4 or zstd")
	r.String("request-required-acks", "", "0, 1 or all")
	r.String("timeout", "", "how long a record may wait for others, in `ms`")
	r.String("max-block-ms", "", "how long to wait for a broker, in `ms`")
	for _, tuning := range []string{
		"batch-size", "max-memory-bytes", "max-partition-memory-bytes", "message-send-max-retries",
		"metadata-expiry-ms", "request-timeout-ms", "retry-backoff-ms", "socket-buffer-size",
	} {
		r.Int64(tuning, 0, "tunes the Java client; has no effect")
	}
	r.aliases = map[string]string{
		"broker-list": "bootstrap-server", "property": "reader-property", "producer-property": "command-property", "producer.config": "command-config",
	}
	if err := r.parse("Write each line of standard input as a record."); err != nil {
		return err
	}
	readerProperties := client.Properties{}
	p, err := properties()
	if err := cmp.Or(err, r.required("topic"), readerProperties.Read(*readerFile, *readerPairs...)); err != nil {
		return err
	}
	if simpleName(*class) != "LineMessageReader" {
		return fmt.Errorf("--line-reader %s is not supported", *class)
	}
	r.copyFlags(p, map[string]string{"compression-codec": "compression.type", "request-required-acks": "acks", "timeout": "linger.ms", "max-block-ms": "max.block.ms"})
	patience, err := p.Millis("max.block.ms", defaultTimeout)
	if err != nil {
		return err
	}
	c, err := r.connect(ctx, p, patience)
	if err != nil {
		return err
	}
	defer c.Close()
	prompt := func() {}
	if isTerminal(r.in) {
		prompt = func() { r.printf(">") }
	}
	prompt()
	reader := newLineReader(readerProperties)
	_, err = c.Produce(ctx, p, client.Production{
		Topic: *topic, OneByOne: *oneByOne, Split: javaLines(),
		Parse: func(line []byte, number int) (*kgo.Record, error) {
			defer prompt()
			return reader.parse(string(line), number)
		},
	}, r.in)
	return err
}

// recordConnection is connection for the tools that also take properties one by one.
func (r *run) recordConnection(clientID string) func() (client.Properties, error) {
	connection := r.connection()
	pairs := r.StringArray("command-property", nil, "a client property, as `key=value`")
	return func() (client.Properties, error) {
		p, err := connection()
		p["client.id"] = cmp.Or(p["client.id"], clientID)
		return p, cmp.Or(err, p.Read("", *pairs...))
	}
}

// copyFlags sets the property that each given flag stands for.
func (r *run) copyFlags(p client.Properties, propertyOfFlag map[string]string) {
	for flag, property := range propertyOfFlag {
		if r.Changed(flag) {
			p[property] = r.Lookup(flag).Value.String()
		}
	}
}

// simpleName drops the package of a Java class, which has changed between releases.
func simpleName(class string) string {
	if !strings.HasPrefix(class, "org.apache.kafka.") && !strings.HasPrefix(class, "kafka.") {
		return class
	}
	return class[strings.LastIndexAny(class, ".$")+1:]
}

// javaLines splits at LF, CR and CRLF.
func javaLines() func(data []byte, atEOF bool) (int, []byte, error) {
	afterCR := false
	return func(data []byte, atEOF bool) (int, []byte, error) {
		skip := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			skip = 1
		}
		line := data[skip:]
		if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
			afterCR = line[end] == '\r'
			return skip + end + 1, line[:end], nil
		}
		if atEOF && len(line) > 0 {
			return len(data), line, nil
		}
		return 0, nil, nil
	}
}

// A lineReader reads "h1:v1,h2:v2<tab>key<tab>value", of which headers and key are optional.
type lineReader struct {
	keys, headers, lenient                           bool
	afterKey, afterHeaders, betweenHeaders, inHeader string
	null                                             *string
	// headersPattern, unless nil, replaces betweenHeaders.
	headersPattern *javaregex.Pattern
}

func newLineReader(p client.Properties) lineReader {
	reader := lineReader{
		keys: isTrue(p["parse.key"]), headers: isTrue(p["parse.headers"]), lenient: isTrue(p["ignore.error"]),
		afterKey: cmp.Or(p["key.separator"], "\t"), afterHeaders: cmp.Or(p["headers.delimiter"], "\t"),
		betweenHeaders: cmp.Or(p["headers.separator"], ","), inHeader: cmp.Or(p["headers.key.separator"], ":"),
	}
	if marker, ok := p["null.marker"]; ok {
		reader.null = &marker
	}
	// Kafka takes this one separator as a pattern. Text such as | or ||, which would split everywhere, stays text.
	if pattern, err := javaregex.Compile(reader.betweenHeaders); err == nil && len(reader.betweenHeaders) > 1 {
		if everywhere, _ := pattern.Match(""); !everywhere {
			reader.headersPattern = pattern
		}
	}
	return reader
}

func (l lineReader) parseHeaders(text string) (headers []kgo.RecordHeader, complete bool, err error) {
	pairs := strings.Split(text, l.betweenHeaders)
	if l.headersPattern != nil {
		pairs, err = l.headersPattern.Split(text)
	}
	complete = true
	for _, pair := range pairs {
		key, value, paired := strings.Cut(pair, l.inHeader)
		header := kgo.RecordHeader{Key: key}
		if paired {
			header.Value = l.bytes(value)
		}
		headers, complete = append(headers, header), complete && paired
	}
	return headers, complete, err
}

func isTrue(text string) bool { return strings.EqualFold(strings.TrimSpace(text), "true") }

func (l lineReader) parse(line string, number int) (*kgo.Record, error) {
	record, rest := &kgo.Record{}, line
	missing := func(what string) error {
		return errors.New("No " + what + fmt.Sprintf(" found on line number %d: '%s'", number, line))
	}
	if l.headers {
		headers, after, found := strings.Cut(rest, l.afterHeaders)
		switch {
		case found && l.bytes(headers) != nil:
			parsed, complete, err := l.parseHeaders(headers)
			if err != nil || !complete && !l.lenient {
				return nil, cmp.Or(err, missing("header key separator"))
			}
			record.Headers = parsed
			rest = after
		case found:
			rest = after
		case !l.lenient:
			return nil, missing("headers delimiter")
		}
	}
	if l.keys {
		if key, after, found := strings.Cut(rest, l.afterKey); found {
			record.Key, rest = l.bytes(key), after
		} else if !l.lenient {
			return nil, missing("key separator")
		}
	}
	record.Value = l.bytes(rest)
	return record, nil
}

func (l lineReader) bytes(field string) []byte {
	if l.null != nil && field == *l.null {
		return nil
	}
	return []byte(field)
}
