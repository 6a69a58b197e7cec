package markers

import (
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
)

func TestAMarkerOfTheFirstProtocolKeepsItsEndingAndEpochs(t *testing.T) {
	image := metadatatest.WithTopic(metadatatest.Cluster(1), "t", nil, []int32{1}, []int32{1})
	image = metadatatest.WithPartition(image, "t", 1, func(p *metadata.Partition) { p.LeaderEpoch = 7 })
	sent := newWrite(image, shard.Marker{ProducerID: 3, Commit: true, Ending: 12}, txn.AppendPartitions(nil, "t", []int32{0, 1}))
	req := kmsg.WriteTxnMarkersRequest{Version: requestVersion, Markers: []kmsg.WriteTxnMarkersRequestMarker{sent.request()}}
	read := kmsg.WriteTxnMarkersRequest{Version: requestVersion}
	if err := read.ReadFrom(req.AppendTo(nil)); err != nil {
		t.Fatal(err)
	}
	if got := FromRequest(read.Markers[0]); !reflect.DeepEqual(got, sent) || got.LeaderEpochs[1] != 7 {
		t.Errorf("got %+v, want %+v", got, sent)
	}
}
