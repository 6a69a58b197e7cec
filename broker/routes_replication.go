package broker

import "github.com/twmb/franz-go/pkg/kmsg"

func (b *Broker) replicationRoutes() []route {
	return []route{
		serve(kmsg.ListOffsets, 0, 11, b.listOffsets),
		serve(kmsg.DeleteRecords, 0, 2, b.deleteRecords),
		serve(kmsg.OffsetForLeaderEpoch, 0, 4, b.offsetForLeaderEpoch),
		serve(kmsg.DescribeProducers, 0, 0, b.describeProducers),
	}
}
