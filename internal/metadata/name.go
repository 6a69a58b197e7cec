package metadata

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

// maxTopicNameLength leaves room for a partition number in a 255-byte file name.
const maxTopicNameLength = 249

// ValidateTopicName returns INVALID_TOPIC_EXCEPTION unless name is safe as a
// folder name and as part of a key.
func ValidateTopicName(name string) error {
	switch {
	case name == "" || name == "." || name == "..":
		return kafkaerr.New(kerr.InvalidTopicException, "a topic cannot be named %q", name)
	case len(name) > maxTopicNameLength:
		return kafkaerr.New(kerr.InvalidTopicException, "a topic name has at most %d characters, not %d", maxTopicNameLength, len(name))
	case strings.ContainsFunc(name, isIllegalInName):
		return kafkaerr.New(kerr.InvalidTopicException, "topic name %q may hold only ASCII letters, digits, '.', '_' and '-'", name)
	}
	return nil
}

func isIllegalInName(r rune) bool {
	legal := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '_' || r == '-'
	return !legal
}
