package broker

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// describeMentionsMax is how often one request may name a resource.
const describeMentionsMax = 8

type configTarget struct {
	kind kmsg.ConfigResourceType
	name string
}

func topicTarget(name string) configTarget  { return configTarget{kmsg.ConfigResourceTypeTopic, name} }
func brokerTarget(name string) configTarget { return configTarget{kmsg.ConfigResourceTypeBroker, name} }
func groupTarget(name string) configTarget {
	return configTarget{kmsg.ConfigResourceTypeGroupConfig, name}
}

// changing sets each key=value, appends each key+=value and deletes each bare key.
func changing(target configTarget, changes ...string) kmsg.IncrementalAlterConfigsRequestResource {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: target.kind, ResourceName: target.name}
	for _, change := range changes {
		config := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: change, Op: kmsg.IncrementalAlterConfigOpDelete}
		if key, value, ok := strings.Cut(change, "+="); ok {
			config.Name, config.Value, config.Op = key, &value, kmsg.IncrementalAlterConfigOpAppend
		} else if key, value, ok := strings.Cut(change, "="); ok {
			config.Name, config.Value, config.Op = key, &value, kmsg.IncrementalAlterConfigOpSet
		}
		resource.Configs = append(resource.Configs, config)
	}
	return resource
}

func changeRequest(resources ...kmsg.IncrementalAlterConfigsRequestResource) *kmsg.IncrementalAlterConfigsRequest {
	return &kmsg.IncrementalAlterConfigsRequest{Version: 1, Resources: resources}
}

func changeConfigs(t *testing.T, b *Broker, target configTarget, changes ...string) {
	t.Helper()
	wantCode(t, request(t, b, changeRequest(changing(target, changes...))).Resources[0].ErrorCode, nil)
}

func describeRequest(target configTarget, keys ...string) *kmsg.DescribeConfigsRequest {
	return &kmsg.DescribeConfigsRequest{Version: 4, Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: target.kind, ResourceName: target.name, ConfigNames: keys},
	}}
}

// wantConfigs compares the settings that were made at run time on the target itself.
func wantConfigs(t *testing.T, b *Broker, target configTarget, source kmsg.ConfigSource, want ...string) {
	t.Helper()
	result := request(t, b, describeRequest(target)).Resources[0]
	wantCode(t, result.ErrorCode, nil)
	var got []string
	for _, config := range result.Configs {
		if config.Source == source {
			got = append(got, config.Name+"="+*config.Value)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%v has %q, want %q", target, got, want)
	}
}

func TestConfigsTakeEffectAndSurviveARestart(t *testing.T) {
	b := startBroker(t, "message.max.bytes=1000")
	createTopic(t, b, "t", 1)
	producer := newClient(t, b, kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DisableIdempotentWrite())
	limitIs := func(limit int) {
		t.Helper()
		must(t, producer.ProduceSync(testContext(t), &kgo.Record{Topic: "t", Value: make([]byte, limit-200)}).FirstErr())
		if err := producer.ProduceSync(testContext(t), &kgo.Record{Topic: "t", Value: make([]byte, limit)}).FirstErr(); !errors.Is(err, kerr.MessageTooLarge) {
			t.Fatalf("a record of %d bytes got %v", limit, err)
		}
	}

	limitIs(1000)
	changeConfigs(t, b, brokerTarget(""), "message.max.bytes=2000")
	limitIs(2000)
	changeConfigs(t, b, brokerTarget("1"), "message.max.bytes=3000")
	limitIs(3000)
	changeConfigs(t, b, topicTarget("t"), "max.message.bytes=4000")
	limitIs(4000)
	changeConfigs(t, b, groupTarget("g/1"), "consumer.session.timeout.ms=50000")

	b = restartBroker(t, b)
	limitIs(4000)
	wantConfigs(t, b, brokerTarget(""), kmsg.ConfigSourceDynamicDefaultBrokerConfig, "message.max.bytes=2000")
	wantConfigs(t, b, brokerTarget("1"), kmsg.ConfigSourceDynamicBrokerConfig, "message.max.bytes=3000")
	wantConfigs(t, b, groupTarget("g/1"), kmsg.ConfigSourceGroupConfig, "consumer.session.timeout.ms=50000")
	changeConfigs(t, b, topicTarget("t"), "max.message.bytes")
	limitIs(3000)
	changeConfigs(t, b, brokerTarget("1"), "message.max.bytes")
	limitIs(2000)
}

func TestDescribeConfigs(t *testing.T) {
	b := startBroker(t, "log.retention.ms=7000")
	createTopic(t, b, "t", 1, "retention.ms=5000")

	req := describeRequest(topicTarget("t"), "retention.ms", "unknown")
	plain := request(t, b, req).Resources[0].Configs
	if len(plain) != 1 || *plain[0].Value != "5000" || plain[0].ConfigType != kmsg.ConfigTypeLong || plain[0].Documentation != nil || len(plain[0].ConfigSynonyms) > 0 {
		t.Errorf("without extras: %+v", plain)
	}
	req.IncludeSynonyms, req.IncludeDocumentation = true, true
	full := request(t, b, req).Resources[0].Configs[0]
	var synonyms []string
	for _, synonym := range full.ConfigSynonyms {
		synonyms = append(synonyms, fmt.Sprintf("%d:%s=%s", synonym.Source, synonym.Name, *synonym.Value))
	}
	if want := []string{"1:retention.ms=5000", "4:log.retention.ms=7000", "5:log.retention.hours=168"}; !slices.Equal(synonyms, want) || full.Documentation == nil {
		t.Errorf("synonyms %q, want %q; documentation %v", synonyms, want, full.Documentation)
	}

	oldest := describeRequest(brokerTarget("1"), "num.partitions")
	oldest.Version = 0
	if config := request(t, b, oldest).Resources[0].Configs[0]; !config.IsDefault || !config.ReadOnly || *config.Value != "1" {
		t.Errorf("version 0: %+v", config)
	}

	req.Resources = slices.Repeat(req.Resources, describeMentionsMax+1)
	results := request(t, b, req).Resources
	wantCode(t, results[describeMentionsMax-1].ErrorCode, nil)
	wantCode(t, results[describeMentionsMax].ErrorCode, kerr.InvalidRequest)
}

func TestConfigRefusals(t *testing.T) {
	b := startBroker(t)
	createTopic(t, b, "t", 1)
	for _, c := range []struct {
		target          configTarget
		changes         string
		describe, alter *kerr.Error
	}{
		{topicTarget("absent"), "retention.ms=1", kerr.UnknownTopicOrPartition, kerr.UnknownTopicOrPartition},
		{topicTarget("a/b"), "retention.ms=1", kerr.InvalidTopicException, kerr.InvalidTopicException},
		{topicTarget(""), "retention.ms=1", kerr.InvalidTopicException, kerr.InvalidRequest},
		{topicTarget("t"), "retention.ms=1 segment.bytes=1", nil, kerr.InvalidConfig},
		{brokerTarget("2"), "log.retention.ms=1", kerr.InvalidRequest, kerr.InvalidRequest},
		{brokerTarget("1"), "log.dirs=/", nil, kerr.InvalidRequest},
		{groupTarget(""), "consumer.session.timeout.ms=50000", kerr.InvalidRequest, kerr.InvalidRequest},
		{groupTarget("g"), "consumer.session.timeout.ms=1", nil, kerr.InvalidConfig},
		{configTarget{kmsg.ConfigResourceTypeBrokerLogger, "1"}, "root=LOUD", nil, kerr.InvalidConfig},
	} {
		t.Run(fmt.Sprint(c.target), func(t *testing.T) {
			wantCode(t, request(t, b, describeRequest(c.target)).Resources[0].ErrorCode, c.describe)
			req := changeRequest(changing(c.target, strings.Fields(c.changes)...))
			for _, req.ValidateOnly = range []bool{true, false} {
				wantCode(t, request(t, b, req).Resources[0].ErrorCode, c.alter)
			}
		})
	}

	rehearsal := changeRequest(changing(topicTarget("t"), "retention.ms=1"))
	rehearsal.ValidateOnly = true
	wantCode(t, request(t, b, rehearsal).Resources[0].ErrorCode, nil)

	twice := changing(topicTarget("t"), "retention.ms=1")
	results := request(t, b, changeRequest(twice, changing(brokerTarget(""), "log.roll.ms=9000"), twice)).Resources
	for i, want := range []*kerr.Error{kerr.InvalidRequest, nil, kerr.InvalidRequest} {
		wantCode(t, results[i].ErrorCode, want)
	}
	wantConfigs(t, b, topicTarget("t"), kmsg.ConfigSourceDynamicTopicConfig)
	wantConfigs(t, b, brokerTarget(""), kmsg.ConfigSourceDynamicDefaultBrokerConfig, "log.roll.ms=9000")
}

func TestAlterConfigsReplacesTheWholeSet(t *testing.T) {
	b := startBroker(t)
	createTopic(t, b, "t", 1, "retention.ms=5000")
	req := &kmsg.AlterConfigsRequest{Version: 2, ValidateOnly: true, Resources: []kmsg.AlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t",
		Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "segment.ms", Value: new("6000")}},
	}}}
	wantCode(t, request(t, b, req).Resources[0].ErrorCode, nil)
	wantConfigs(t, b, topicTarget("t"), kmsg.ConfigSourceDynamicTopicConfig, "retention.ms=5000")
	req.ValidateOnly = false
	wantCode(t, request(t, b, req).Resources[0].ErrorCode, nil)
	wantConfigs(t, b, topicTarget("t"), kmsg.ConfigSourceDynamicTopicConfig, "segment.ms=6000")
}

func TestConcurrentAppendsAllCount(t *testing.T) {
	const key, writers = "leader.replication.throttled.replicas", 6
	b := startBroker(t)
	createTopic(t, b, "t", 1)
	var wg sync.WaitGroup
	for i := range writers {
		ctx, conn := testContext(t), connect(t, b)
		wg.Go(func() {
			resp, err := changeRequest(changing(topicTarget("t"), fmt.Sprintf("%s+=0:%d", key, i))).RequestWith(ctx, conn)
			if err != nil || resp.Resources[0].ErrorCode != 0 {
				t.Errorf("got %+v, %v", resp, err)
			}
		})
	}
	wg.Wait()
	if value := *request(t, b, describeRequest(topicTarget("t"), key)).Resources[0].Configs[0].Value; strings.Count(value, ":") != writers {
		t.Errorf("%d appends left %q", writers, value)
	}
}

func TestListConfigResources(t *testing.T) {
	b := startBroker(t)
	createTopic(t, b, "t", 1)
	changeConfigs(t, b, groupTarget("g"), "consumer.session.timeout.ms=50000")
	changeConfigs(t, b, groupTarget("cleared"), "consumer.session.timeout.ms=50000")
	changeConfigs(t, b, groupTarget("cleared"), "consumer.session.timeout.ms")
	for _, c := range []struct {
		version int16
		kinds   []int8
		want    []string
		code    *kerr.Error
	}{
		{1, nil, []string{"2:t", "4:1", "8:1", "32:g"}, nil},
		{1, []int8{32, 16}, []string{"32:g"}, nil},
		{1, []int8{2, 3}, nil, kerr.UnsupportedVersion},
		{0, nil, nil, nil},
	} {
		resp := request(t, b, &kmsg.ListConfigResourcesRequest{Version: c.version, ResourceTypes: c.kinds})
		wantCode(t, resp.ErrorCode, c.code)
		var got []string
		for _, resource := range resp.ConfigResources {
			got = append(got, fmt.Sprintf("%d:%s", resource.Type, resource.Name))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("version %d, types %v: got %q, want %q", c.version, c.kinds, got, c.want)
		}
	}
}
