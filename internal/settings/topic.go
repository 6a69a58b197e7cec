package settings

// Topic is a topic's effective settings. Durations are milliseconds and keep
// Kafka's sentinels: -1 or math.MaxInt64 where Kafka uses them for "never".
type Topic struct {
	Delete  bool // cleanup.policy holds delete
	Compact bool // cleanup.policy holds compact

	SegmentBytes       int32
	SegmentMs          int64
	SegmentJitterMs    int64
	SegmentIndexBytes  int32
	IndexIntervalBytes int32

	RetentionMs       int64
	RetentionBytes    int64
	FileDeleteDelayMs int64

	TopicTier

	DeleteRetentionMs      int64
	MinCompactionLagMs     int64
	MaxCompactionLagMs     int64
	MinCleanableDirtyRatio float64

	WriteCaching  bool
	FlushMessages int64
	FlushMs       int64

	MaxMessageBytes      int32
	MaxDecompressedBytes int32
	// CompressionType is producer, uncompressed, gzip, snappy, lz4 or zstd.
	CompressionType string
	GzipLevel       int32
	Lz4Level        int32
	ZstdLevel       int32

	TakesDeadLetters bool // errors.deadletterqueue.group.enable

	LogAppendTime        bool // message.timestamp.type is LogAppendTime
	TimestampBeforeMaxMs int64
	TimestampAfterMaxMs  int64

	// MinInSyncReplicas is 0 if unset, which leaves it to each partition's replicas.
	MinInSyncReplicas     int32
	UncleanLeaderElection bool

	LeaderThrottledReplicas   ThrottledReplicas
	FollowerThrottledReplicas ThrottledReplicas
}

// SyncsWrites reports whether acks=all waits for stable storage.
func (t *Topic) SyncsWrites() bool { return !t.WriteCaching || t.FlushMessages == 1 }

// ThrottledReplicas is a parsed list of partition:broker pairs, or "*".
type ThrottledReplicas struct {
	All      bool
	Replicas []Replica
}

// A Replica is one broker's copy of one partition of a topic.
type Replica struct{ Partition, Broker int32 }

// Topic returns the effective settings of a topic with the given overrides.
// Topics with none share one result.
func (s *topicDefaults) Topic(overrides map[string]string) *Topic {
	if len(overrides) == 0 {
		return s.topic
	}
	topic := *s.topic
	override(topic.table(), overrides)
	// A default of compact may have come after the topic was tiered.
	topic.Compact = topic.Compact && !topic.RemoteStorage
	return &topic
}

// override passes over what does not parse, which leaves the default in force.
func override(table []setting, overrides map[string]string) {
	for _, row := range table {
		if text, ok := overrides[row.key]; ok {
			row.value.set(text)
		}
	}
}

func (l layers) topicDefaults() *Topic {
	topic := new(Topic)
	for _, row := range topic.table() {
		row.value.set(l.inherit(row))
	}
	return topic
}

// inherit returns the text of a topic or group setting that is not overridden.
func (l layers) inherit(row setting) string {
	for _, source := range row.inherits {
		if given := l.given(source.key); len(given) > 0 {
			return source.convert(given[0].Value)
		}
	}
	return row.def
}

// topicDefaults holds the settings of a topic with no overrides.
type topicDefaults struct{ topic *Topic }

func (s *Server) setTopicDefaults() {
	s.topic = s.layers.topicDefaults()
	s.Storage.topicDefaults, s.Replication.topicDefaults, s.Coordinator.topicDefaults = s.topicDefaults, s.topicDefaults, s.topicDefaults
}
