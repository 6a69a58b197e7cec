package broker

import "github.com/twmb/franz-go/pkg/kmsg"

// A right is an operation on a type of resource.
type right uint16

const (
	onTopic       = right(kmsg.ACLResourceTypeTopic) << 8
	onGroup       = right(kmsg.ACLResourceTypeGroup) << 8
	onCluster     = right(kmsg.ACLResourceTypeCluster) << 8
	onTransaction = right(kmsg.ACLResourceTypeTransactionalId) << 8
)

const (
	topicRead            = onTopic | right(kmsg.ACLOperationRead)
	topicWrite           = onTopic | right(kmsg.ACLOperationWrite)
	topicCreate          = onTopic | right(kmsg.ACLOperationCreate)
	topicDelete          = onTopic | right(kmsg.ACLOperationDelete)
	topicAlter           = onTopic | right(kmsg.ACLOperationAlter)
	topicDescribe        = onTopic | right(kmsg.ACLOperationDescribe)
	topicDescribeConfigs = onTopic | right(kmsg.ACLOperationDescribeConfigs)
	topicAlterConfigs    = onTopic | right(kmsg.ACLOperationAlterConfigs)

	groupRead     = onGroup | right(kmsg.ACLOperationRead)
	groupDelete   = onGroup | right(kmsg.ACLOperationDelete)
	groupDescribe = onGroup | right(kmsg.ACLOperationDescribe)

	clusterCreate          = onCluster | right(kmsg.ACLOperationCreate)
	clusterDelete          = onCluster | right(kmsg.ACLOperationDelete)
	clusterAlter           = onCluster | right(kmsg.ACLOperationAlter)
	clusterDescribe        = onCluster | right(kmsg.ACLOperationDescribe)
	clusterAction          = onCluster | right(kmsg.ACLOperationClusterAction)
	clusterDescribeConfigs = onCluster | right(kmsg.ACLOperationDescribeConfigs)
	clusterAlterConfigs    = onCluster | right(kmsg.ACLOperationAlterConfigs)
	clusterIdempotentWrite = onCluster | right(kmsg.ACLOperationIdempotentWrite)

	transactionWrite    = onTransaction | right(kmsg.ACLOperationWrite)
	transactionDescribe = onTransaction | right(kmsg.ACLOperationDescribe)
)

func (r right) resource() kmsg.ACLResourceType { return kmsg.ACLResourceType(r >> 8) }
func (r right) operation() kmsg.ACLOperation   { return kmsg.ACLOperation(r & 0xff) }

// A need is what an API asks of its caller. Its handler checks the rights, since
// each API refuses in a shape of its own; a test holds every handler to its row.
type need struct {
	beforeAuthentication bool
	rights               []right
	// remark is for the manual.
	remark string
}

// always is the need of an API by which a client comes to be authenticated.
func always() need { return need{beforeAuthentication: true} }

// needs lists the rights that the usual form of a request takes.
func needs(rights ...right) need { return need{rights: rights} }

func (n need) but(remark string) need {
	n.remark = remark
	return n
}
