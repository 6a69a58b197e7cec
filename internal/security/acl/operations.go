package acl

import "github.com/twmb/franz-go/pkg/kmsg"

// Operations is a set in the form of replies' bit fields.
type Operations int32

// Everything is what a super user may do.
const Everything Operations = -1

// Has reports whether op is in the set.
func (o Operations) Has(op kmsg.ACLOperation) bool { return o&(1<<op) != 0 }

// Of keeps the operations that have a meaning for a type of resource.
func (o Operations) Of(resource kmsg.ACLResourceType) Operations {
	const common = 1<<kmsg.ACLOperationDescribe | 1<<kmsg.ACLOperationDescribeConfigs | 1<<kmsg.ACLOperationAlterConfigs
	switch resource {
	case kmsg.ACLResourceTypeTopic:
		return o & (common | 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationWrite |
			1<<kmsg.ACLOperationCreate | 1<<kmsg.ACLOperationDelete | 1<<kmsg.ACLOperationAlter)
	case kmsg.ACLResourceTypeGroup:
		return o & (common | 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationDelete)
	case kmsg.ACLResourceTypeCluster:
		return o & (common | 1<<kmsg.ACLOperationCreate | 1<<kmsg.ACLOperationClusterAction |
			1<<kmsg.ACLOperationAlter | 1<<kmsg.ACLOperationIdempotentWrite)
	default:
		return 0
	}
}

// operations returns what b allows or denies. Only a permission implies others.
func (b *Binding) operations() Operations {
	named := Operations(1) << b.Operation
	switch op := b.Operation; {
	case op == kmsg.ACLOperationAll:
		return Everything
	case b.Permission == deny:
		return named
	case op == kmsg.ACLOperationRead, op == kmsg.ACLOperationWrite, op == kmsg.ACLOperationDelete, op == kmsg.ACLOperationAlter:
		return named | 1<<kmsg.ACLOperationDescribe
	case op == kmsg.ACLOperationAlterConfigs:
		return named | 1<<kmsg.ACLOperationDescribeConfigs
	}
	return named
}
