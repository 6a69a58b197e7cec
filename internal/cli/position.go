package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sazava/internal/cli/client"
)

const positionHelp = "start, end, an offset, an age such as 15m or 7d, a date such as 2026-01-31, or a time such as 2026-01-31T12:00:00Z"

// parsePosition reads a time with no zone in that of now.
func parsePosition(text string, now time.Time) (client.Target, error) {
	text = strings.TrimSpace(text)
	at := func(t time.Time) client.Target { return client.Target{Time: new(max(0, t.UnixMilli()))} }
	if special, ok := map[string]int64{
		"start": client.Earliest, "earliest": client.Earliest, "beginning": client.Earliest, "end": client.Latest, "latest": client.Latest,
	}[strings.ToLower(text)]; ok {
		return client.Target{Time: &special}, nil
	}
	if offset, err := strconv.ParseInt(text, 10, 64); err == nil && offset >= 0 {
		return client.Target{Offset: func(client.Partition) int64 { return offset }}, nil
	}
	if millis, err := strconv.ParseInt(strings.TrimPrefix(text, "@"), 10, 64); err == nil && text[0] == '@' && len(text) == len("@1769860800000") {
		return at(time.UnixMilli(millis)), nil
	}
	if age, err := parseAge(text); err == nil {
		return at(now.Add(-age.Abs())), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return at(t), nil
		}
	}
	return client.Target{}, fmt.Errorf("%q is not a position: use %s", text, positionHelp)
}

// parseAge is time.ParseDuration with days of 24 hours, and weeks.
func parseAge(text string) (time.Duration, error) {
	return time.ParseDuration(regexp.MustCompile(`[\d.]+[dw]`).ReplaceAllStringFunc(text, func(part string) string {
		count, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		if strings.HasSuffix(part, "w") {
			count *= 7
		}
		return strconv.FormatFloat(count*24, 'f', -1, 64) + "h"
	}))
}
