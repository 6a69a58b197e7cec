package broker

import "github.com/twmb/franz-go/pkg/kmsg"

func (b *Broker) logRoutes() []route {
	return []route{
		serve(kmsg.DescribeLogDirs, 0, 5, b.describeLogDirs),
	}
}
