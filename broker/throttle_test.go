package broker

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// quotaEntry takes an entity as type=name pairs, in which a bare type is the default. A value of 0 removes the quota.
func quotaEntry(entity, key string, value float64) (entry kmsg.AlterClientQuotasRequestEntry) {
	for text := range strings.FieldsSeq(entity) {
		kind, name, named := strings.Cut(text, "=")
		entry.Entity = append(entry.Entity, kmsg.AlterClientQuotasRequestEntryEntity{Type: kind})
		if named {
			entry.Entity[len(entry.Entity)-1].Name = &name
		}
	}
	entry.Ops = []kmsg.AlterClientQuotasRequestEntryOp{{Key: key, Value: value, Remove: value == 0}}
	return entry
}

func quotaRequest(entries ...kmsg.AlterClientQuotasRequestEntry) *kmsg.AlterClientQuotasRequest {
	return &kmsg.AlterClientQuotasRequest{Version: 1, Entries: entries}
}

// startRationed starts a broker at which nobody can save up a quota, with an empty topic t.
func startRationed(t *testing.T, key string, value float64) (b *Broker, id [16]byte) {
	b = startBroker(t, "quota.window.num=1")
	id = createTopic(t, b, "t", 1)
	wantErrors(t, request(t, b, quotaRequest(quotaEntry("user=ANONYMOUS", key, value))))
	return b, id
}

func TestAProducerOverItsQuotaIsToldAndThenMuted(t *testing.T) {
	b, id := startRationed(t, "producer_byte_rate", 10_000)
	records := batchOf(nil, strings.Repeat("x", 1000))
	conn, began := connect(t, b), time.Now()
	wait := time.Duration(send(t, conn, produceTo(9, "t", id, records)).ThrottleMillis) * time.Millisecond
	send(t, conn, &kmsg.ApiVersionsRequest{NodeID: -1})
	if took := time.Since(began); wait < 100*time.Millisecond || wait > 110*time.Millisecond || took < wait {
		t.Fatalf("told to wait %v, and served again after %v", wait, took)
	}

	began = time.Now()
	wait = time.Duration(send(t, conn, produceTo(5, "t", id, records)).ThrottleMillis) * time.Millisecond
	if took := time.Since(began); wait == 0 || took < wait {
		t.Fatalf("an old client was told to wait %v, and answered after %v", wait, took)
	}

	// This reply would outlast the test's patience if it waited, and so would Close.
	wantErrors(t, request(t, b, quotaRequest(quotaEntry("user=ANONYMOUS", "producer_byte_rate", 1))))
	if resp := send(t, conn, produceTo(9, "t", id, records)); resp.ThrottleMillis != 600_000 {
		t.Fatalf("got %s", asJSON(resp))
	}
	wantErrors(t, request(t, b, quotaRequest(quotaEntry("user=ANONYMOUS", "producer_byte_rate", 0))))
	if resp := request(t, b, produceTo(9, "t", id, records)); resp.ThrottleMillis != 0 {
		t.Fatalf("with no quota: %s", asJSON(resp))
	}
}

func TestAThrottledFetchIsEmptyAndKeepsItsSession(t *testing.T) {
	b, id := startRationed(t, "consumer_byte_rate", 1)
	for range 2 {
		request(t, b, produceTo(9, "t", id, batchOf(nil, strings.Repeat("x", 1000))))
	}
	fetch := fetchFromStart(18, "t", id)
	fetch.SessionEpoch = 0
	first := request(t, b, fetch)
	if first.ThrottleMillis != 0 || len(first.Topics[0].Partitions[0].RecordBatches) > 2000 {
		t.Fatalf("got %.500s", asJSON(first))
	}
	fetch.SessionID, fetch.SessionEpoch, fetch.Topics[0].Partitions[0].FetchOffset = first.SessionID, 1, 1
	if resp := request(t, b, fetch); resp.ThrottleMillis == 0 || len(resp.Topics) > 0 || resp.SessionID != first.SessionID {
		t.Fatalf("got %.500s", asJSON(resp))
	}
	follower := fetchFromStart(18, "t", id)
	follower.ReplicaState.ID = b.static.NodeID
	if resp := send(t, connectAsBroker(t, b, b, ""), follower); resp.ThrottleMillis != 0 {
		t.Fatalf("a follower got %.500s", asJSON(resp))
	}
	if resp := request(t, b, follower); resp.ThrottleMillis == 0 {
		t.Fatalf("a client that poses as a follower got %.500s", asJSON(resp))
	}

	wantErrors(t, request(t, b, quotaRequest(quotaEntry("user=ANONYMOUS", "consumer_byte_rate", 0))))
	fetch.SessionEpoch, fetch.Topics = 2, nil
	if records := request(t, b, fetch).Topics[0].Partitions[0].RecordBatches; len(records) == 0 || records[7] != 1 {
		t.Fatalf("got %.20x, want the batch at offset 1", records)
	}
}

func TestPosingAsAFollowerEscapesNoQuota(t *testing.T) {
	_, admin, alice := startGuarded(t)
	wantErrors(t, send(t, admin, quotaRequest(quotaEntry("user=alice", "request_percentage", 1e-9))))
	follower := fetchFromStart(12, "t", [16]byte{})
	follower.ReplicaID = 2
	wantErrors(t, send(t, alice, follower), kerr.TopicAuthorizationFailed)
	if resp := send(t, alice, follower); resp.ThrottleMillis != 1000 {
		t.Fatalf("got %s", asJSON(resp))
	}
}

func TestRequestTimeIsRationed(t *testing.T) {
	b, _ := startRationed(t, "request_percentage", 1e-9)
	if resp := request(t, b, metadataOf(12, false)); resp.ThrottleMillis != 1000 {
		t.Fatalf("got %s", asJSON(resp))
	}
}

func TestQuotasAreValidatedAndDescribed(t *testing.T) {
	b := startBroker(t)
	const key = "producer_byte_rate"
	for _, bad := range []kmsg.AlterClientQuotasRequestEntry{
		quotaEntry("", key, 1), quotaEntry("user=", key, 1), quotaEntry("user user=a", key, 1), quotaEntry("ip=10.0.0.1", "connection_creation_rate", 1),
		quotaEntry("user", key, -1), quotaEntry("user", "controller_mutation_rate", 1),
	} {
		wantErrors(t, request(t, b, quotaRequest(bad)), kerr.InvalidRequest)
	}
	rehearsal := quotaRequest(quotaEntry("user=z", key, 9))
	rehearsal.ValidateOnly = true
	wantErrors(t, request(t, b, rehearsal))
	wantErrors(t, request(t, b, quotaRequest(quotaEntry("user", key, 1), quotaEntry("client-id=c", key, 2), quotaEntry("user=a", key, 3), quotaEntry("client-id user=a", key, 4))))
	for filter, want := range map[string]string{
		``: "1234", `"Strict":true`: "",
		`"Components":[{"EntityType":"user","MatchType":"ANY"}]`:                             "134",
		`"Components":[{"EntityType":"user","MatchType":"DEFAULT"}]`:                         "1",
		`"Components":[{"EntityType":"user","MatchType":"EXACT","Match":"a"}]`:               "34",
		`"Components":[{"EntityType":"user","MatchType":"EXACT","Match":"a"}],"Strict":true`: "3",
		`"Components":[{"EntityType":"ip","MatchType":"ANY"}]`:                               "",
	} {
		req := kmsg.NewPtrDescribeClientQuotasRequest()
		must(t, json.Unmarshal([]byte("{"+filter+"}"), req))
		var got []byte
		for _, entry := range request(t, b, req).Entries {
			got = append(got, '0'+byte(entry.Values[0].Value))
		}
		if slices.Sort(got); string(got) != want {
			t.Errorf("{%s}: got %s, want %s", filter, got, want)
		}
	}
}
