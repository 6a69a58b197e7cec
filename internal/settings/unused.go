package settings

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/agnivade/levenshtein"
)

const (
	noThreadPools  = "Sazava has no thread pools to size."
	cleanerBuffers = "Compaction sizes its own buffers, within `log.cleaner.dedupe.buffer.size`."
	noJavaClasses  = "Sazava cannot load Java classes."
	currentFormats = "Sazava always uses the current formats."
	kernelBuffers  = "The kernel sizes socket buffers."
)

// noEffectRows are the Kafka settings that operators' scripts are known to read
// or change, and which therefore must be described and accepted.
func noEffectRows() []setting {
	count := func(key, def string) setting {
		return row(key, def, integer(new(int32), 1), noThreadPools).dynamic().ignored()
	}
	return []setting{
		count("num.network.threads", "3"),
		count("num.io.threads", "8"),
		count("background.threads", "10"),
		count("num.recovery.threads.per.data.dir", "2"),
		row("log.cleaner.threads", "1", integer(new(int32), 0), noThreadPools).dynamic().ignored(),
		row("socket.send.buffer.bytes", "102400", raised(integer(new(int32), -1), -1), kernelBuffers).ignored(),
		row("socket.receive.buffer.bytes", "102400", raised(integer(new(int32), -1), -1), kernelBuffers).ignored(),
		row("log.cleaner.io.buffer.size", "524288", integer(new(int32), 0), cleanerBuffers).dynamic().ignored(),
		row("log.cleaner.io.buffer.load.factor", "0.9", double(new(float64), "a number", func(float64) bool { return true }), cleanerBuffers).dynamic().ignored(),
		row("metric.reporters", "", list(new([]string), "a list of classes"), "These configure Java's metrics reporters.").dynamic().ignored(),
		row("sasl.kerberos.min.time.before.relogin", "60000", raised(long(new(int64), 0), 0),
			"Sazava never logs in to Kerberos.").dynamic().ignored(),
	}
}

// A family is a set of Kafka's settings that all lack an effect for one reason.
type family struct {
	pattern string // a regular expression for a whole key
	example string
	reason  string
}

func unusedFamilies() []family {
	return []family{
		{`zookeeper\..*|broker\.id\.generation\.enable|reserved\.broker\.max\.id`, "zookeeper.*", "Sazava keeps nothing in ZooKeeper but its brokers' addresses."},
		{`controller\.quorum\..*\.(ms|bytes|enable)|metadata\.(log\.(max|segment)|max)\..*`, "controller.quorum.*.ms, metadata.max.*", "The metadata is in etcd, not in a KRaft log."},
		{`group\.streams\.(.*\.(warmup\.replicas|lag|offload\.enable)|.*task\.offset\.interval\.ms)`,
			"group.streams.num.warmup.replicas", "Streams groups get no warm-up tasks, and their assignor runs inside the heartbeat."},
		{`(remote|rsm\.config|rlmm\.config)\..*`, "other remote.*, rsm.config.*, rlmm.config.*", "Tiered storage is built in, and keeps its list of segments in the bucket."},
		{`.*\.threads|queued\.max\.requests`, "*.threads, queued.max.requests", noThreadPools},
		{`.*\.purgatory\..*`, "*.purgatory.*", "A waiting request leaves nothing behind to purge."},
		{`transaction\..*\.cleanup\.interval\.ms`, "transaction.*.cleanup.interval.ms", "Transactions and their ids expire at their deadlines, not in sweeps."},
		{`share\.coordinator\.(.*\.(linger\.ms|buffer\..*|codec)|cold\..*)|group\.share\.(enable|assignor\.offload\..*|initialize\..*)`,
			"share.coordinator.append.linger.ms, group.share.enable", "Share groups are always on, and their coordinator needs no tuning."},
		{`(kafka\.)?metrics?\..*`, "metric.*, metrics.*", "These configure Java's metrics reporters."},
		{`.*\.class(\.name)?`, "*.class, *.class.name", noJavaClasses},
		{`inter\.broker\.protocol\.version|log\.message\.(format\.version|downconversion\.enable)`, "inter.broker.protocol.version, log.message.format.version", currentFormats},
		{`(listener\.name\..*\.)?(security\.protocol|sasl\.mechanism)`, "security.protocol, sasl.mechanism", "It is a client's setting: `listener.security.protocol.map` and `sasl.enabled.mechanisms` secure a broker."},
		{`(.*\.)?sasl\.kerberos\..*`, "sasl.kerberos.*", "Sazava has no Kerberos."},
		{`delegation\.token\..*`, "delegation.token.*", "Sazava neither issues nor takes delegation tokens."},
		{`(.*\.)?(ssl\.provider|security\.providers)|password\.encoder\..*`, "ssl.provider, security.providers, password.encoder.*", "Sazava does not use Java's cryptography."},
	}
}

// unusedWarning explains a key that has no row in table.
func unusedWarning(table []setting, key string) string {
	for _, f := range unusedFamilies() {
		if regexp.MustCompile(`^(` + f.pattern + `)$`).MatchString(key) {
			return noEffectWarning(key, f.reason)
		}
	}
	return fmt.Sprintf("%q is not a setting that Sazava uses; the nearest is %s", key, nearest(table, key))
}

func noEffectWarning(key, reason string) string {
	return fmt.Sprintf("%q has no effect. %s", key, reason)
}

// nearest returns the key of table that takes the fewest edits to reach.
func nearest(table []setting, key string) string {
	const keyBytesMax = 100 // bounds the work on a client's text
	key = key[:min(len(key), keyBytesMax)]
	return slices.MinFunc(table, func(a, b setting) int {
		return cmp.Compare(levenshtein.ComputeDistance(key, a.key), levenshtein.ComputeDistance(key, b.key))
	}).key
}
