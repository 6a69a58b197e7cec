package settings

import (
	"maps"
	"strconv"
	"strings"
	"time"
)

// kafkaLagTime is Kafka's default of replica.lag.time.max.ms.
const kafkaLagTime = 30 * time.Second

// inTodaysWords returns given without the spellings that only Kafka 3 has.
func inTodaysWords(given map[string]string) map[string]string {
	given = maps.Clone(given)
	const difference = "log.message.timestamp.difference.max.ms"
	if text, ok := given[difference]; ok {
		delete(given, difference)
		for _, key := range []string{"log.message.timestamp.before.max.ms", "log.message.timestamp.after.max.ms"} {
			if _, ok := given[key]; !ok {
				given[key] = text
			}
		}
	}
	for _, key := range []string{"node.id", "default.replication.factor"} {
		if strings.TrimSpace(given[key]) == "-1" {
			delete(given, key)
		}
	}
	return given
}

// retiredRows are the topic settings that Kafka 4 dropped, and that programs
// still create topics with. Only a topic that has one describes it.
func (t *Topic) retiredRows() []setting {
	bothWays := long(&t.TimestampBeforeMaxMs, 0)
	store := bothWays.store
	bothWays.store = func(text string) bool { return store(text) && long(&t.TimestampAfterMaxMs, 0).store(text) }
	return []setting{
		row("message.timestamp.difference.max.ms", unset, bothWays, "Kafka 3's one bound for both `message.timestamp.before.max.ms` and `after.max.ms`, which win over it.").retired(),
		row("message.format.version", unset, anyText(new(string)), currentFormats).retired().ignored(),
		row("message.downconversion.enable", unset, boolean(new(bool)), currentFormats).retired().ignored(),
	}
}

// fitLagTime goes back to Kafka's default where a follower's wait was chosen with that in mind.
func (s *Server) fitLagTime() {
	const key = "replica.lag.time.max.ms"
	if !s.IsSet(key) && s.ReplicaFetchWaitMax > s.ReplicaLagTimeMax/3 {
		s.ReplicaLagTimeMax, s.layers.static[key] = kafkaLagTime, strconv.FormatInt(kafkaLagTime.Milliseconds(), 10)
	}
}
