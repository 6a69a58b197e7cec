package settings

import (
	"strings"
	"testing"
)

func TestAFileForAivensPlugInIsAccepted(t *testing.T) {
	given, err := ParseFile("server.properties", []byte("\ufeff"+strings.ReplaceAll(`remote.log.storage.system.enable=true
remote.log.storage.manager.class.name=io.aiven.kafka.tieredstorage.RemoteStorageManager
remote.log.storage.manager.class.path=/tiered-storage/core/*:/tiered-storage/s3/*
remote.log.metadata.manager.listener.name=BROKER
rlmm.config.remote.log.metadata.topic.replication.factor=1
rlmm.config.remote.log.metadata.common.client.security.protocol=SASL_SSL
rsm.config.chunk.size=4194304
rsm.config.fetch.chunk.cache.class=io.aiven.kafka.tieredstorage.fetch.cache.DiskChunkCache
rsm.config.fetch.chunk.cache.size=17179869184
rsm.config.key.prefix=tiered-storage-demo/
rsm.config.storage.backend.class=io.aiven.kafka.tieredstorage.storage.s3.S3Storage
rsm.config.storage.s3.endpoint.url=http://store:9000/
rsm.config.storage.s3.path.style.access.enabled=true
rsm.config.storage.s3.region=us-east-1
rsm.config.storage.s3.bucket.name=records `, "\n", "\r\n")))
	equal(t, "error", err, nil)
	s, _, err := FromMap(given)
	if err != nil || s.Tier.S3.Bucket != "records" || s.Tier.KeyPrefix != "tiered-storage-demo/" {
		t.Fatalf("got %+v, %v", s, err)
	}
	for key, text := range map[string]string{"rsm.config.encryption.enabled": "true", "rsm.config.key.prefix": "a/../b"} {
		if _, _, err := Load(Sources{Settings: map[string]string{"remote.log.storage.system.enable": "true", "rsm.config.storage.s3.bucket.name": "records", key: text}}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s=%s gives %v", key, text, err)
		}
	}
}

func TestTheSettingsOfATieredTopicMustAgree(t *testing.T) {
	s, _, err := FromMap(map[string]string{"remote.log.storage.system.enable": "true", "rsm.config.storage.s3.bucket.name": "records"})
	equal(t, "error", err, nil)
	for configs, valid := range map[string]bool{
		"":                                                      true,
		"cleanup.policy=compact,delete":                         false,
		"retention.ms=10 local.retention.ms=10":                 true,
		"retention.ms=10 local.retention.ms=11":                 false,
		"retention.ms=10 local.retention.ms=-1":                 false,
		"retention.ms=-1 local.retention.ms=11":                 true,
		"retention.bytes=10 local.retention.bytes=11":           false,
		"local.retention.ms=10 remote.copy.lag.ms=11":           false,
		"local.retention.bytes=10 remote.copy.lag.bytes=11":     false,
		"local.retention.ms=10 remote.copy.lag.ms=-1":           true,
		"remote.log.copy.disable=true":                          true,
		"remote.log.copy.disable=true local.retention.bytes=10": false,
	} {
		overrides := map[string]string{"remote.storage.enable": "true"}
		equal(t, "error", Override(overrides, strings.Fields(configs)), nil)
		equal(t, configs, s.ValidateTopic(overrides) == nil, valid)
	}
	compacting := s.WithDynamic(map[string]string{"log.cleanup.policy": "compact"}, nil)
	equal(t, "compaction by a later default", compacting.Topic(map[string]string{"remote.storage.enable": "true"}).Compact, false)
}
