package keys

import (
	"strings"
	"testing"

	"sazava/internal/metadata"
)

// stored is format 1, in key order. Every later release must read it.
var stored = [][2]string{
	{"/brokers/ids/1", `{"version":1,"state":"joining","loss":"tail","rack":"r","endpoints":[{"listener":"L","host":"h","port":9}],"directory":"d","process":"p"}`},
	{"/brokers/known/1", `{"version":1,"rack":"r","endpoints":[{"listener":"L","host":"h","port":9}],"directory":"d","process":"p","since":7}`},
	{"/brokers/suspicions/7", `{"version":1,"broker":1,"observer":2}`},
	{"/brokers/topics/partitions", `{"version":1,"topic_id":"AQAAAAAAAAAAAAAAAAAAAA","configs":{"a":"b"},"assignment":[[1,2],[2,1]]}`},
	{"/brokers/topics/partitions/partitions/1/state", `{"version":1,"leader":-1,"leader_epoch":2,"partition_epoch":3,"replicas":[2,1,3],"isr":[],` +
		`"elr":[1],"last_known":[2],"adding":[3],"removing":[1],"offline":[2],` +
		`"reports":[{"broker":1,"broker_epoch":7,"last_epoch":1,"epoch_start":4,"prior_epoch":0,"end_offset":5}],"all_must_report":true,"election":"unclean","sole_epoch":4}`},
	{"/cluster", `{"version":1,"cluster_id":"c","store_id":"s"}`},
	{"/config/brokers/1", `{"version":1,"configs":{"x":"1"}}`},
	{"/config/brokers/<default>", `{"version":1,"configs":{"x":"2"}}`},
	{"/config/groups/a%2Fb", `{"version":1,"configs":{"x":"3"}}`},
}

func listing() []Entry {
	var entries []Entry
	for _, kv := range stored {
		entries = append(entries, Entry{Key: kv[0], Value: []byte(kv[1]), Created: 7, Revision: 8})
	}
	return entries
}

func reload(t *testing.T, from View, entries []Entry) View {
	t.Helper()
	view, err := from.Reload(entries, 9)
	if err != nil {
		t.Fatal(err)
	}
	return view
}

func empty() View { return View{Image: new(metadata.Image)} }

func TestFormatOneIsReadAndWrittenAlike(t *testing.T) {
	view := reload(t, empty(), append(listing(), Entry{Key: "/from/a/later/release", Value: []byte("?"), Revision: 8}))
	image, topic := view.Image, view.Image.Topic("partitions")
	config := func(kind metadata.ConfigKind, name string) [2]string {
		resource := metadata.ConfigResource{Kind: kind, Name: name}
		return [2]string{ConfigKey(resource), Configs(image.Configs(resource).Values)}
	}
	for i, got := range [][2]string{
		{BrokerKey(1), Broker(image.Broker(1))},
		{KnownKey(1), Known(image.Broker(1), image.KnownBroker(1).Since)},
		{SuspicionKey(image.Broker(1).Epoch), Suspicion(1, 2)},
		{TopicKey(topic.Name), Topic(topic)},
		{StateKey(topic.Name, 1), State(topic.Partitions[1])},
		{ClusterKey, Cluster{ClusterID: image.ClusterID, StoreID: image.StoreID, Level: metadata.Level1}.Value()},
		config(metadata.ConfigBroker, "1"), config(metadata.ConfigCluster, ""), config(metadata.ConfigGroup, "a/b"),
	} {
		if got != stored[i] {
			t.Errorf("got  %s\nwant %s", got, stored[i])
		}
	}
	if view.Suspicions[7] != 8 || topic.Partitions[0].Leader != 1 {
		t.Errorf("suspicions are %v, and the unchanged partition is %+v", view.Suspicions, topic.Partitions[0])
	}
}

func TestReloadSharesWhatStayedAndDropsWhatWent(t *testing.T) {
	old := reload(t, empty(), listing())
	if same := reload(t, old, listing()).Image; same.Topic("partitions") != old.Image.Topic("partitions") || same.Broker(1) != old.Image.Broker(1) {
		t.Error("unchanged parts were copied")
	}
	recreated := Entry{Key: TopicKey("partitions"), Value: []byte(Topic(&metadata.Topic{ID: metadata.TopicID{2}, Assignment: [][]int32{{3}, {3}}})), Revision: 9}
	view := reload(t, old, []Entry{recreated, listing()[5]})
	image := view.Image
	if len(image.Brokers())+len(image.KnownBrokers())+len(view.Suspicions)+len(image.GroupsWithConfigs())+len(image.ClusterConfigs())+len(image.BrokerConfigs(1)) > 0 {
		t.Errorf("deleted keys remain in %+v", image)
	}
	if p := image.Partition("partitions", 1); p.Leader != 3 || p.LeaderEpoch != 0 || image.TopicByID(metadata.TopicID{1}) != nil {
		t.Errorf("the recreated topic inherited %+v", p)
	}
}

func TestUnusableValuesAreRefusedByKey(t *testing.T) {
	view := reload(t, empty(), listing())
	for _, test := range []struct{ key, value, want string }{
		{"/cluster", `{"version":3,"store_id":7}`, "newer release"},
		{"/cluster", `{"version":1,"store_id":"other"}`, "emptied or replaced"},
		{"/brokers/ids/1", `{"version":2}`, "newer release"},
		{"/brokers/ids/x", `{"version":1}`, "invalid syntax"},
		{"/brokers/topics/t", `{`, "unexpected end"},
		{"/brokers/topics/t", `{"version":1,"assignment":[[]]}`, "lacks replicas"},
		{"/brokers/topics/..", `{"version":1,"assignment":[[1]]}`, "cannot be named"},
		{"/brokers/topics/partitions/partitions/0/state", `{"version":1}`, "lacks replicas"},
	} {
		_, err := view.Advance([]Entry{{Key: test.key, Value: []byte(test.value), Revision: 10}}, 10)
		if err == nil || !strings.Contains(err.Error(), test.key) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s = %s: got %v", test.key, test.value, err)
		}
	}
}
