package metrics

import (
	"strconv"

	"sazava/registry"
)

func collectRegistry(out sink, stats registry.Stats) {
	replies := out.counter("registry_requests_total", "Calls of the schema registry, by the error code of the reply, or 200.", "code")
	for code, count := range stats.Replies {
		replies.set(count, strconv.Itoa(code))
	}
	out.gauge("registry_subjects", "Subjects in this broker's copy of the registry, as of its last call.").set(stats.Subjects)
	out.gauge("registry_versions", "Their versions, soft-deleted ones included.").set(stats.Versions)
	out.gauge("registry_size_bytes", "About the memory that the copy takes.").set(stats.Bytes)
}
