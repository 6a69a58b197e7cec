package settings

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ParseISODuration reads ISO 8601's PnDTnHnMnS, in which Kafka's settings and tools take a span of time.
func ParseISODuration(text string) (d time.Duration, ok bool) {
	parts := regexp.MustCompile(`^P(?:(\d{1,5})D)?(?:T([\d.HMS]+))?$`).FindStringSubmatch(strings.ToUpper(text))
	if parts == nil || parts[1]+parts[2] == "" {
		return 0, false
	}
	days, _ := strconv.Atoi("0" + parts[1]) // digits, by the syntax
	d, err := time.ParseDuration(fmt.Sprintf("%dh%s", 24*days, strings.ToLower(parts[2])))
	return d, err == nil
}
