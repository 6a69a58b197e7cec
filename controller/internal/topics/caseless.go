package topics

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// caselessNames keeps two topics from sharing folders on a disk that ignores case. One such broker
// is enough, even while it is down, since any replica may be moved there. A nil one allows every name.
type caselessNames struct {
	broker int32
	// taken holds the topics' names by their lower-case form.
	taken map[string]string
}

func newCaselessNames(image *metadata.Image) *caselessNames {
	broker, found := caselessBroker(image)
	if !found {
		return nil
	}
	c := &caselessNames{broker, map[string]string{}}
	for topic := range image.Topics() {
		c.add(topic.Name)
	}
	// These are made when they are first needed, and must not find their names taken.
	for _, topic := range metadata.InternalTopics {
		c.add(topic.Name)
	}
	return c
}

func caselessBroker(image *metadata.Image) (id int32, found bool) {
	for _, b := range image.Brokers() {
		if b.IgnoresCase {
			return b.ID, true
		}
	}
	for _, b := range image.KnownBrokers() {
		if b.IgnoresCase {
			return b.ID, true
		}
	}
	return 0, false
}

func (c *caselessNames) add(name string) {
	if c != nil {
		c.taken[strings.ToLower(name)] = name
	}
}

func (c *caselessNames) check(name string) error {
	if c == nil {
		return nil
	}
	if other := c.taken[strings.ToLower(name)]; other != "" && other != name {
		return kafkaerr.New(kerr.InvalidTopicException, "topic %q collides with %q, because the disk of broker %d ignores case", name, other, c.broker)
	}
	return nil
}
