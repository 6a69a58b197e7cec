package broker

import "github.com/twmb/franz-go/pkg/kmsg"

func (b *Broker) clusterRoutes() []route {
	return []route{
		serve(kmsg.DescribeQuorum, 0, 2, b.describeQuorum),
	}
}
