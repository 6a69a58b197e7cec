package etcdnode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// etcdLogger routes etcd's log to ours, more quietly: etcd's warnings and
// errors are about what it will try again, such as each dial to a voter that is
// down. What it cannot get over is fatal, and is always shown.
func etcdLogger(log zerolog.Logger) *zap.Logger {
	return zap.New(logBridge{log: log}, zap.WithFatalHook(panicWithCause{}), zap.WithPanicHook(panicWithCause{}))
}

type logBridge struct {
	log    zerolog.Logger
	fields []zapcore.Field
}

func quieter(level zapcore.Level) zerolog.Level {
	switch level {
	case zapcore.DebugLevel:
		return zerolog.Disabled
	case zapcore.InfoLevel:
		return zerolog.TraceLevel
	case zapcore.WarnLevel, zapcore.ErrorLevel:
		return zerolog.DebugLevel
	}
	return zerolog.ErrorLevel
}

func (b logBridge) Enabled(level zapcore.Level) bool {
	ours := quieter(level)
	return ours != zerolog.Disabled && ours >= max(b.log.GetLevel(), zerolog.GlobalLevel())
}

func (b logBridge) With(fields []zapcore.Field) zapcore.Core {
	return logBridge{b.log, slices.Concat(b.fields, fields)}
}

func (b logBridge) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if b.Enabled(entry.Level) {
		return checked.AddCore(entry, b)
	}
	return checked
}

func (b logBridge) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	event := b.log.WithLevel(quieter(entry.Level))
	if !event.Enabled() {
		return nil
	}
	encoder := zapcore.NewMapObjectEncoder()
	for _, field := range slices.Concat(b.fields, fields) {
		field.AddTo(encoder)
	}
	event.Fields(encoder.Fields).Msg("etcd: " + entry.Message)
	return nil
}

func (logBridge) Sync() error { return nil }

// A handshakeLog takes the HTTP server's complaints, of which only a failed handshake needs an operator.
type handshakeLog struct {
	log      zerolog.Logger
	refusals *refusals
}

func (h handshakeLog) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	failure, isHandshake := strings.CutPrefix(text, "http: TLS handshake error from ")
	if remote, reason, _ := strings.Cut(failure, ": "); isHandshake && (strings.Contains(reason, "tls: ") || strings.Contains(reason, "super.users")) {
		h.refusals.note(refusedCaller, remote, reason)
	} else {
		h.log.Debug().Msg("the controller listener: " + text)
	}
	return len(line), nil
}

// panicWithCause lets newServer catch what etcd gives up on, with the error that says whether the files are to blame.
type panicWithCause struct{}

func (panicWithCause) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	for _, field := range fields {
		if cause, ok := field.Interface.(error); ok {
			panic(fmt.Errorf("%s: %w", entry.Message, cause))
		}
	}
	panic(entry.Message)
}
