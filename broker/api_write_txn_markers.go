package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

func (b *Broker) writeTxnMarkers(ctx context.Context, _ *protocol.Call, req *kmsg.WriteTxnMarkersRequest) *kmsg.WriteTxnMarkersResponse {
	return b.coordinator.WriteMarkers(ctx, req)
}
