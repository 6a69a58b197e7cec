package settings

import (
	"strconv"
	"strings"
)

// A HostLimit is the most connections from one host name or address.
type HostLimit struct {
	Host        string
	Connections int
}

func hostLimits(field *[]HostLimit) value {
	return listOf(field, "a list of host:count", func(item string) (HostLimit, bool) {
		colon := strings.LastIndexByte(item, ':')
		count, err := strconv.ParseUint(strings.TrimSpace(item[colon+1:]), 10, 31)
		host := strings.Trim(item[:max(colon, 0)], "[] ")
		return HostLimit{host, int(count)}, err == nil && host != ""
	})
}
