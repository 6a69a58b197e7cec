package broker

import "github.com/twmb/franz-go/pkg/kmsg"

func (b *Broker) txnRoutes() []route {
	return []route{
		serve(kmsg.FindCoordinator, 0, 6, b.findCoordinator),
		serve(kmsg.InitProducerID, 0, 5, b.initProducerID),
		serve(kmsg.AddPartitionsToTxn, 0, 5, b.addPartitionsToTxn),
		serve(kmsg.AddOffsetsToTxn, 0, 4, b.addOffsetsToTxn),
		serve(kmsg.EndTxn, 0, 5, b.endTxn),
		serve(kmsg.WriteTxnMarkers, 0, 2, b.writeTxnMarkers),
		serve(kmsg.DescribeTransactions, 0, 0, b.describeTransactions),
		serve(kmsg.ListTransactions, 0, 2, b.listTransactions),
	}
}
