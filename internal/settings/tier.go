package settings

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

// followsWhole is the local retention that equals that of both tiers, and followsLocal the copy lag that equals the local retention.
const followsWhole, followsLocal = -2, -1

// Tier is for tiered storage.
type Tier struct {
	Enable    bool
	S3        S3
	KeyPrefix string

	TaskInterval, ListOffsetsTimeout        time.Duration
	Copiers, Readers, PendingReadsMax       int32
	CacheBytes                              int64
	CopyBytesPerSecond, FetchBytesPerSecond int64
	// FromLastTiered starts an empty replica after the last copied segment, and not at its leader's first local one.
	FromLastTiered bool

	backend  string
	encrypts bool
}

// S3 says where the bucket is, and how to log in.
type S3 struct {
	Bucket, Region, Endpoint     string
	PathStyle, CheckCertificate  bool
	AccessKeyID, SecretAccessKey string
	// CredentialsProvider, unless empty, may allow a role.
	CredentialsProvider string
	Timeout             time.Duration
}

// TopicTier is a topic's part in tiered storage.
type TopicTier struct {
	RemoteStorage, RemoteCopyDisable, RemoteDeleteOnDisable bool

	localRetentionMs, localRetentionBytes int64
	copyLagMs, copyLagBytes               int64
}

// Copies reports whether sealed segments go to the object store.
func (t *TopicTier) Copies() bool { return t.RemoteStorage && !t.RemoteCopyDisable }

// Purges reports whether tiering is off, and what it copied is to be deleted.
func (t *TopicTier) Purges() bool { return !t.RemoteStorage && t.RemoteDeleteOnDisable }

func following(value, sentinel, other int64) int64 {
	if value == sentinel {
		return other
	}
	return value
}

// LocalRetention returns the age and the size at which copied segments leave the disk. A negative one is no limit.
func (t *Topic) LocalRetention() (ms, bytes int64) {
	return following(t.localRetentionMs, followsWhole, t.RetentionMs), following(t.localRetentionBytes, followsWhole, t.RetentionBytes)
}

// CopyLag returns the age, and the size of what follows it, at either of which a segment is copied. A negative one is never met.
func (t *Topic) CopyLag() (ms, bytes int64) {
	ms, bytes = t.LocalRetention()
	return following(t.copyLagMs, followsLocal, ms), following(t.copyLagBytes, followsLocal, bytes)
}

func (t *Topic) tierRows() []setting {
	return []setting{
		row("remote.storage.enable", "false", boolean(&t.RemoteStorage), "Whether sealed segments are [copied to the object store](../operate/tiered-storage.md). `retention.*` then covers both tiers."),
		row("local.retention.ms", "-2", long(&t.localRetentionMs, -2), "A copied segment leaves the disk at this age; -2 follows `retention.ms`, and -1 means never.").from("log.local.retention.ms"),
		row("local.retention.bytes", "-2", long(&t.localRetentionBytes, -2), "Copied segments leave the disk while this much would remain; -2 follows `retention.bytes`, and -1 means no limit.").from("log.local.retention.bytes"),
		row("remote.copy.lag.ms", "0", long(&t.copyLagMs, -1), "A sealed segment is copied at this age, or sooner by `remote.copy.lag.bytes`; -1 follows `local.retention.ms`.").from("log.remote.copy.lag.ms"),
		row("remote.copy.lag.bytes", "-1", long(&t.copyLagBytes, -1), "A sealed segment is copied once this much follows it; -1 follows `local.retention.bytes`.").from("log.remote.copy.lag.bytes"),
		row("remote.log.copy.disable", "false", boolean(&t.RemoteCopyDisable), "Stops the copying. What was copied stays readable, and only `retention.*` applies."),
		row("remote.log.delete.on.disable", "false", boolean(&t.RemoteDeleteOnDisable), "Must be true to turn `remote.storage.enable` off, which deletes the records that are only in the object store."),
	}
}

func (t *Tier) rows() []setting {
	const s3, aws = "rsm.config.storage.s3.", "rsm.config.storage.aws."
	return []setting{
		row("remote.log.storage.system.enable", "false", boolean(&t.Enable), "Whether topics may use [tiered storage](../operate/tiered-storage.md). Give every broker the same bucket and prefix."),
		row(s3+"bucket.name", unset, matching(&t.S3.Bucket, `[A-Za-z0-9][A-Za-z0-9._-]{1,61}[A-Za-z0-9]`, "a bucket's name, with no s3:// and no slash"), "The bucket, which must exist."),
		row(s3+"region", unset, matching(&t.S3.Region, `[A-Za-z0-9_-]+`, "a region's name"), "The bucket's region. Unset, it is `AWS_REGION`, or else us-east-1."),
		row(s3+"endpoint.url", unset, endpointURL(&t.S3.Endpoint), "The address of a store other than Amazon's. A login in it is refused, and so never shown.").secret(),
		row(s3+"path.style.access.enabled", "false", boolean(&t.S3.PathStyle), "Puts the bucket in the path, and never in the host's name. Only Amazon, Google and Alibaba get the latter anyway."),
		row(s3+"api.call.attempt.timeout", "30000", longMillis(&t.S3.Timeout, 1), "A request on which no byte moves for this many milliseconds has failed."),
		row(aws+"access.key.id", unset, anyText(&t.S3.AccessKeyID), "The access key. Unset, the `AWS_*` variables and then the shared credentials file are used.").secret(),
		row(aws+"secret.access.key", unset, anyText(&t.S3.SecretAccessKey), "Its secret.").secret(),
		row(aws+"credentials.provider.class", unset, matching(&t.S3.CredentialsProvider, `role|software\.amazon\.awssdk\.[\w.]+`, "role, or a class of Amazon's SDK"),
			"`role` lets a broker that finds no key take the role of its pod, container or instance. A class of Amazon's SDK allows the roles that it would take."),
		row(aws+"certificate.check.enabled", "true", boolean(&t.S3.CheckCertificate), "Whether the store's certificate is checked. `SSL_CERT_FILE` names a private authority."),
		row("rsm.config.key.prefix", "", matching(&t.KeyPrefix, `([\w=-][\w.=-]*/?)*`, "letters, digits and ._=-, in parts that slashes divide"), "Starts the key of every object."),
		row("rsm.config.storage.backend.class", unset, anyText(&t.backend), "Only S3 is built in, so a class for another store is refused."),
		row("rsm.config.encryption.enabled", "false", boolean(&t.encrypts), "True is refused. Turn on the bucket's own encryption."),
		row("remote.log.manager.task.interval.ms", "30000", longMillis(&t.TaskInterval, 1), "How often each partition looks for segments to copy or delete."),
		row("remote.log.manager.copier.thread.pool.size", "10", integer(&t.Copiers, 1), "How many partitions do that at once.").dynamic(),
		row("remote.log.manager.copy.max.bytes.per.second", maxLong, long(&t.CopyBytesPerSecond, 1), "What the broker may upload.").dynamic(),
		row("remote.log.manager.fetch.max.bytes.per.second", maxLong, long(&t.FetchBytesPerSecond, 1), "What the broker may download for consumers.").dynamic(),
		row("remote.log.reader.threads", "10", integer(&t.Readers, 1), "How many downloads run at once.").dynamic(),
		row("remote.log.reader.max.pending.tasks", "100", integer(&t.PendingReadsMax, 1), "How many may wait. Further readers get no records until there is room."),
		row("rsm.config.fetch.chunk.cache.size", "67108864", long(&t.CacheBytes, -1), "The memory for downloaded records. It is 4 MiB at least, and at most 256 MiB or 1/8 of the memory limit, which -1 asks for."),
		row("remote.list.offsets.request.timeout.ms", "30000", longMillis(&t.ListOffsetsTimeout, 1), "How long a search by time waits for the object store.").dynamic(),
		row("follower.fetch.last.tiered.offset.enable", "false", boolean(&t.FromLastTiered), "Whether an empty replica copies only what is not in the object store yet, and not all that its leader has on disk.").dynamic(),
		row("remote.fetch.max.wait.ms", "500", integer(new(int32), 1), "A fetch waits as long as it asks to, and its download goes on after that.").dynamic().ignored(),
		row("remote.log.index.file.cache.total.size.bytes", "1073741824", long(new(int64), 1), "Indexes share `rsm.config.fetch.chunk.cache.size`.").dynamic().ignored(),
		row("remote.log.manager.expiration.thread.pool.size", "10", integer(new(int32), 1), "The copiers also delete.").dynamic().ignored(),
	}
}

func matching(field *string, pattern, accepts string) value {
	return parsed(field, kmsg.ConfigTypeString, accepts, func(text string) (string, bool) {
		return text, text == "" || regexp.MustCompile(`^(`+pattern+`)$`).MatchString(text)
	})
}

func endpointURL(field *string) value {
	return parsed(field, kmsg.ConfigTypeString, "http:// or https:// and a host, with no login or path", func(text string) (string, bool) {
		u, err := url.Parse(text)
		return text, text == "" || err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.User == nil && strings.Trim(u.RequestURI(), "/") == ""
	})
}

func (t *Tier) check() error {
	switch {
	case !t.Enable:
		return nil
	case t.backend != "" && !strings.HasSuffix(t.backend, ".S3Storage"):
		return fmt.Errorf("rsm.config.storage.backend.class is %.200q, but only S3 is built in: use that store's S3 endpoint", t.backend)
	case t.S3.Bucket == "":
		return errors.New("remote.log.storage.system.enable needs rsm.config.storage.s3.bucket.name")
	case t.encrypts:
		return errors.New("rsm.config.encryption.enabled asks for security: " + notImplemented)
	case (t.S3.AccessKeyID == "") != (t.S3.SecretAccessKey == ""):
		return errors.New("give both rsm.config.storage.aws.access.key.id and rsm.config.storage.aws.secret.access.key, or neither")
	}
	return nil
}

func (t *Topic) checkTier(enabled bool) error {
	switch {
	case !t.RemoteStorage:
		return nil
	case !enabled:
		return errors.New("remote.storage.enable needs brokers with remote.log.storage.system.enable=true")
	case t.Compact:
		return errors.New("a topic with remote.storage.enable cannot have compact in its cleanup.policy")
	}
	localMs, localBytes := t.LocalRetention()
	lagMs, lagBytes := t.CopyLag()
	return errors.Join(t.checkLimits("ms", t.RetentionMs, localMs, lagMs), t.checkLimits("bytes", t.RetentionBytes, localBytes, lagBytes))
}

func (t *Topic) checkLimits(unit string, whole, local, lag int64) error {
	switch {
	case whole >= 0 && (local < 0 || local > whole):
		return fmt.Errorf("local.retention.%[1]s (%[2]d) must not be above retention.%[1]s (%[3]d)", unit, local, whole)
	case local >= 0 && lag > local:
		return fmt.Errorf("remote.copy.lag.%[1]s (%[2]d) must not be above local.retention.%[1]s (%[3]d)", unit, lag, local)
	case t.RemoteCopyDisable && max(local, -1) != max(whole, -1):
		return fmt.Errorf("with remote.log.copy.disable only retention.%[1]s applies: set local.retention.%[1]s to -2, or to the same", unit)
	}
	return nil
}

// CheckTierable refuses to tier an internal topic, whose coordinator could not load while the object store is down.
func (s *Server) CheckTierable(name string, configs map[string]string) error {
	if metadata.IsInternal(name) && s.Topic(configs).RemoteStorage {
		return invalidConfig(fmt.Errorf("%s is an internal topic, and cannot have remote.storage.enable", name))
	}
	return nil
}

// CheckTierChange refuses new overrides of a topic that would drop its remote records without saying so.
func (s *Server) CheckTierChange(before, after map[string]string) error {
	if next := s.Topic(after); s.Topic(before).RemoteStorage && !next.RemoteStorage && !next.RemoteDeleteOnDisable {
		return invalidConfig(errors.New("turning remote.storage.enable off deletes the records that are only in the object store: " +
			"set remote.log.delete.on.disable=true with it, or keep them with remote.log.copy.disable=true"))
	}
	return nil
}
