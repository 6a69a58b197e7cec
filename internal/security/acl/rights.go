package acl

import "github.com/twmb/franz-go/pkg/kmsg"

// A Right is an operation on a type of resource.
type Right uint16

const (
	onTopic       = Right(kmsg.ACLResourceTypeTopic) << 8
	onGroup       = Right(kmsg.ACLResourceTypeGroup) << 8
	onCluster     = Right(kmsg.ACLResourceTypeCluster) << 8
	onTransaction = Right(kmsg.ACLResourceTypeTransactionalId) << 8
)

// The rights that requests take.
const (
	TopicRead            = onTopic | Right(kmsg.ACLOperationRead)
	TopicWrite           = onTopic | Right(kmsg.ACLOperationWrite)
	TopicCreate          = onTopic | Right(kmsg.ACLOperationCreate)
	TopicDelete          = onTopic | Right(kmsg.ACLOperationDelete)
	TopicAlter           = onTopic | Right(kmsg.ACLOperationAlter)
	TopicDescribe        = onTopic | Right(kmsg.ACLOperationDescribe)
	TopicDescribeConfigs = onTopic | Right(kmsg.ACLOperationDescribeConfigs)
	TopicAlterConfigs    = onTopic | Right(kmsg.ACLOperationAlterConfigs)

	GroupRead     = onGroup | Right(kmsg.ACLOperationRead)
	GroupDelete   = onGroup | Right(kmsg.ACLOperationDelete)
	GroupDescribe = onGroup | Right(kmsg.ACLOperationDescribe)

	ClusterCreate          = onCluster | Right(kmsg.ACLOperationCreate)
	ClusterDelete          = onCluster | Right(kmsg.ACLOperationDelete)
	ClusterAlter           = onCluster | Right(kmsg.ACLOperationAlter)
	ClusterDescribe        = onCluster | Right(kmsg.ACLOperationDescribe)
	ClusterAction          = onCluster | Right(kmsg.ACLOperationClusterAction)
	ClusterDescribeConfigs = onCluster | Right(kmsg.ACLOperationDescribeConfigs)
	ClusterAlterConfigs    = onCluster | Right(kmsg.ACLOperationAlterConfigs)
	ClusterIdempotentWrite = onCluster | Right(kmsg.ACLOperationIdempotentWrite)

	TransactionWrite    = onTransaction | Right(kmsg.ACLOperationWrite)
	TransactionDescribe = onTransaction | Right(kmsg.ACLOperationDescribe)
)

// Resource returns the type of resource.
func (r Right) Resource() kmsg.ACLResourceType { return kmsg.ACLResourceType(r >> 8) }

// Operation returns what is done to it.
func (r Right) Operation() kmsg.ACLOperation { return kmsg.ACLOperation(r & 0xff) }

// RightTo returns the right to an operation on a type of resource.
func RightTo(op kmsg.ACLOperation, resource kmsg.ACLResourceType) Right {
	return Right(resource)<<8 | Right(op)
}
