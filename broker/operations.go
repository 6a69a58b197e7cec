package broker

import "github.com/twmb/franz-go/pkg/kmsg"

// What a client may do to a resource, as replies' bit fields. With no authorizer that is everything.
const (
	allTopicOperations int32 = 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationWrite |
		1<<kmsg.ACLOperationCreate | 1<<kmsg.ACLOperationDelete |
		1<<kmsg.ACLOperationAlter | 1<<kmsg.ACLOperationDescribe |
		1<<kmsg.ACLOperationDescribeConfigs | 1<<kmsg.ACLOperationAlterConfigs

	allClusterOperations int32 = 1<<kmsg.ACLOperationCreate | 1<<kmsg.ACLOperationClusterAction |
		1<<kmsg.ACLOperationAlter | 1<<kmsg.ACLOperationDescribe | 1<<kmsg.ACLOperationIdempotentWrite |
		1<<kmsg.ACLOperationDescribeConfigs | 1<<kmsg.ACLOperationAlterConfigs

	allGroupOperations int32 = 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationDelete | 1<<kmsg.ACLOperationDescribe |
		1<<kmsg.ACLOperationDescribeConfigs | 1<<kmsg.ACLOperationAlterConfigs
)
