package settings

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A value turns a setting's text into a field.
type value struct {
	kind    kmsg.ConfigType
	accepts string // completes "must be"
	// store reports whether it took text, and leaves the field alone if not.
	store func(text string) bool
}

func (v value) set(text string) bool { return v.store(strings.TrimSpace(text)) }

// parsed makes a value from a function that does not know the field.
func parsed[T any](field *T, kind kmsg.ConfigType, accepts string, parse func(string) (T, bool)) value {
	return value{kind, accepts, func(text string) bool {
		result, ok := parse(text)
		if ok {
			*field = result
		}
		return ok
	}}
}

// whole accepts an integer within bounds, and stores what convert makes of it.
func whole[T any](field *T, kind kmsg.ConfigType, least, most int64, convert func(int64) T) value {
	accepts := "a whole number"
	switch {
	case most < math.MaxInt64:
		accepts += " from " + strconv.FormatInt(least, 10) + " to " + strconv.FormatInt(most, 10)
	case least > math.MinInt64:
		accepts += ", at least " + strconv.FormatInt(least, 10)
	}
	return parsed(field, kind, accepts, func(text string) (T, bool) {
		n, err := strconv.ParseInt(text, 10, 64)
		return convert(n), err == nil && least <= n && n <= most
	})
}

func short(field *int16, least int64) value {
	return whole(field, kmsg.ConfigTypeShort, least, math.MaxInt16, func(n int64) int16 { return int16(n) })
}

func between(field *int32, least, most int64) value {
	return whole(field, kmsg.ConfigTypeInt, least, most, func(n int64) int32 { return int32(n) })
}

func integer(field *int32, least int64) value { return between(field, least, math.MaxInt32) }

// clamped is for a number that Kafka takes beyond the bounds that Sazava can use: the nearest of those stands in.
func clamped(v value, least, most int64) value {
	return value{v.kind, v.accepts + "; another counts as the nearest", func(text string) bool {
		n, err := strconv.ParseInt(text, 10, 64)
		return err == nil && v.store(strconv.FormatInt(min(max(n, least), most), 10))
	}}
}

func raised(v value, least int64) value { return clamped(v, least, math.MaxInt64) }

const anyLong = math.MinInt64

func long(field *int64, least int64) value {
	return whole(field, kmsg.ConfigTypeLong, least, math.MaxInt64, func(n int64) int64 { return n })
}

// scale multiplies without overflow, since Kafka spells "never" as the largest number.
func scale(n, unit int64) int64 {
	switch {
	case n > math.MaxInt64/unit:
		return math.MaxInt64
	case n < math.MinInt64/unit:
		return math.MinInt64
	}
	return n * unit
}

func inUnits(unit time.Duration) func(int64) time.Duration {
	return func(n int64) time.Duration { return time.Duration(scale(n, int64(unit))) }
}

func duration(field *time.Duration, unit time.Duration, least int64) value {
	return whole(field, kmsg.ConfigTypeInt, least, math.MaxInt32, inUnits(unit))
}

func longDuration(field *time.Duration, unit time.Duration, least int64) value {
	return whole(field, kmsg.ConfigTypeLong, least, math.MaxInt64, inUnits(unit))
}

func millis(field *time.Duration, least int64) value {
	return duration(field, time.Millisecond, least)
}

func longMillis(field *time.Duration, least int64) value {
	return longDuration(field, time.Millisecond, least)
}

func double(field *float64, accepts string, valid func(float64) bool) value {
	return parsed(field, kmsg.ConfigTypeDouble, accepts, func(text string) (float64, bool) {
		x, err := parseDouble(text)
		return x, err == nil && valid(x)
	})
}

// parseDouble takes the suffix of Java's literals too.
func parseDouble(text string) (float64, error) {
	if last := len(text) - 1; last > 0 && strings.ContainsAny(text[last:], "dDfF") {
		text = text[:last]
	}
	return strconv.ParseFloat(text, 64)
}

func ratio(field *float64) value {
	return double(field, "a number from 0 to 1", func(x float64) bool { return 0 <= x && x <= 1 })
}

func rate(field *float64) value {
	return double(field, "a number above 0", func(x float64) bool { return x > 0 })
}

func boolean(field *bool) value {
	return parsed(field, kmsg.ConfigTypeBoolean, "true or false", func(text string) (bool, bool) {
		yes := strings.EqualFold(text, "true")
		return yes, yes || strings.EqualFold(text, "false")
	})
}

func anyText(field *string) value {
	return parsed(field, kmsg.ConfigTypeString, "text", func(text string) (string, bool) { return text, true })
}

func oneOf(field *string, choices ...string) value {
	return parsed(field, kmsg.ConfigTypeString, alternatives(choices), func(text string) (string, bool) {
		return text, slices.Contains(choices, text)
	})
}

// either stores whether the text is the second of two words.
func either(field *bool, no, yes string) value {
	return parsed(field, kmsg.ConfigTypeString, no+" or "+yes, func(text string) (bool, bool) {
		return text == yes, text == no || text == yes
	})
}

// anyCase lets v take its lower-case words in any case.
func anyCase(v value) value {
	return value{v.kind, v.accepts, func(text string) bool { return v.store(strings.ToLower(text)) }}
}

func alternatives(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

// items splits a comma-separated list and drops the blanks.
func items(text string) []string {
	var all []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			all = append(all, item)
		}
	}
	return all
}

// distinct drops the items that came before, and keeps the order.
func distinct(all []string) []string {
	seen := make(map[string]bool, len(all))
	return slices.DeleteFunc(all, func(item string) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}

// listOf accepts a list, possibly empty, whose every item parses.
func listOf[T any](field *[]T, accepts string, parse func(string) (T, bool)) value {
	return parsed(field, kmsg.ConfigTypeList, accepts, func(text string) ([]T, bool) {
		var all []T
		for _, item := range items(text) {
			result, ok := parse(item)
			if !ok {
				return nil, false
			}
			all = append(all, result)
		}
		return all, true
	})
}

func list(field *[]string, accepts string) value {
	return listOf(field, accepts, func(item string) (string, bool) { return item, true })
}

func someOf(field *[]string, choices ...string) value {
	return listOf(field, "a list of "+alternatives(choices), func(item string) (string, bool) {
		return item, slices.Contains(choices, item)
	})
}

func notEmpty(v value) value {
	return value{v.kind, v.accepts + ", not empty", func(text string) bool { return len(items(text)) > 0 && v.store(text) }}
}
