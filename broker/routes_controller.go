package broker

import "github.com/twmb/franz-go/pkg/kmsg"

func (b *Broker) controllerRoutes() []route {
	return []route{
		serve(kmsg.CreateTopics, 0, 7, b.createTopics),
		serve(kmsg.DeleteTopics, 0, 6, b.deleteTopics),
		serve(kmsg.CreatePartitions, 0, 3, b.createPartitions),
		serve(kmsg.DescribeTopicPartitions, 0, 0, b.describeTopicPartitions),
		serve(kmsg.ElectLeaders, 0, 2, b.electLeaders),
		serve(kmsg.AlterPartitionAssignments, 0, 1, b.alterPartitionReassignments),
		serve(kmsg.ListPartitionReassignments, 0, 0, b.listPartitionReassignments),
		serve(kmsg.UnregisterBroker, 0, 0, b.unregisterBroker),
	}
}
