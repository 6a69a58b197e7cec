package broker

import "github.com/twmb/franz-go/pkg/kmsg"

func (b *Broker) settingsRoutes() []route {
	return []route{
		serve(kmsg.DescribeConfigs, 0, 4, b.describeConfigs),
		serve(kmsg.AlterConfigs, 0, 2, b.alterConfigs),
		serve(kmsg.IncrementalAlterConfigs, 0, 1, b.incrementalAlterConfigs),
		serve(kmsg.ListConfigResources, 0, 1, b.listConfigResources),
	}
}
