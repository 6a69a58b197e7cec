package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

// aclFlags describe ACLs to create, or to look for.
type aclFlags struct {
	topics, groups, transactions []string
	operations                   []string
	host                         string
	cluster, prefix              bool
	producer, consumer           bool
}

func (a *app) aclCommand() *cobra.Command {
	return parent("acl", "List, add and delete ACLs", a.aclList(), a.aclDelete(),
		a.aclCreate("allow", kmsg.ACLPermissionTypeAllow), a.aclCreate("deny", kmsg.ACLPermissionTypeDeny))
}

func (a *app) declareACL(command *cobra.Command) *aclFlags {
	f, flags := &aclFlags{}, command.Flags()
	flags.StringArrayVarP(&f.topics, "topic", "t", nil, "a topic's `name`, or *")
	flags.StringArrayVarP(&f.groups, "group", "g", nil, "a group's `name`, or *")
	flags.StringArrayVar(&f.transactions, "transactional-id", nil, "a transactional `id`, or *")
	flags.BoolVar(&f.cluster, "cluster", false, "the cluster itself")
	flags.BoolVar(&f.prefix, "prefix", false, "the names are prefixes")
	flags.StringSliceVarP(&f.operations, "operation", "o", nil, "`operations`, such as read,describe or all")
	flags.BoolVar(&f.producer, "producer", false, "the operations that a producer needs")
	flags.BoolVar(&f.consumer, "consumer", false, "the operations that a consumer needs")
	flags.StringVar(&f.host, "host", "", "only from this `address`")
	a.completeFlag(command, "topic", topicNames)
	a.completeFlag(command, "group", groupNames)
	command.ValidArgsFunction = a.complete(userNames)
	return f
}

func (f *aclFlags) resources() []client.Resource {
	pattern := kmsg.ACLResourcePatternTypeLiteral
	if f.prefix {
		pattern = kmsg.ACLResourcePatternTypePrefixed
	}
	var resources []client.Resource
	for kind, names := range map[kmsg.ACLResourceType][]string{
		kmsg.ACLResourceTypeTopic: f.topics, kmsg.ACLResourceTypeGroup: f.groups, kmsg.ACLResourceTypeTransactionalId: f.transactions,
	} {
		for _, name := range names {
			resources = append(resources, client.Resource{Type: kind, Name: name, Pattern: pattern})
		}
	}
	if f.cluster {
		resources = append(resources, client.Resource{Type: kmsg.ACLResourceTypeCluster, Name: client.ClusterName, Pattern: kmsg.ACLResourcePatternTypeLiteral})
	}
	return resources
}

// acls leaves at zero what the flags leave open, so that it matches anything.
func (f *aclFlags) acls(args []string) ([]client.ACL, error) {
	if slices.Contains(slices.Concat(args, f.topics, f.groups, f.transactions), "") {
		return nil, errors.New("a name is empty")
	}
	base := client.ACL{Host: f.host, Principal: strings.Join(args, "")}
	if base.Principal != "" && !strings.Contains(base.Principal, ":") {
		base.Principal = "User:" + base.Principal
	}
	resources, open := f.resources(), len(f.operations) == 0 && !f.producer && !f.consumer
	if len(resources) == 0 {
		if !open || f.prefix {
			return nil, errors.New("name a resource with --topic, --group, --transactional-id or --cluster")
		}
		resources = []client.Resource{{}}
	}
	var acls []client.ACL
	for _, base.Resource = range resources {
		operations, err := f.operationsOn(base.Type)
		switch {
		case err != nil:
			return nil, err
		case open:
			operations = []kmsg.ACLOperation{0}
		case len(operations) == 0:
			return nil, fmt.Errorf("that role needs nothing of a %v", base.Type)
		}
		for _, base.Operation = range operations {
			acls = append(acls, base)
		}
	}
	return client.SortACLs(acls), nil
}

func (f *aclFlags) operationsOn(kind kmsg.ACLResourceType) ([]kmsg.ACLOperation, error) {
	var operations []kmsg.ACLOperation
	if f.producer {
		operations = client.ProducerOperations(kind)
	}
	if f.consumer {
		operations = append(operations, client.ConsumerOperations(kind)...)
	}
	for _, name := range f.operations {
		operation, err := client.ParseOperation(name, kind)
		if err != nil {
			return nil, err
		}
		operations = append(operations, operation)
	}
	return operations, nil
}

func (a *app) aclCreate(verb string, permission kmsg.ACLPermissionType) *cobra.Command {
	command := &cobra.Command{
		Use: verb + " USER", Short: "Add ACLs that " + verb + " operations", Args: cobra.ExactArgs(1),
		Example: "  sazava acl " + verb + " alice --consumer --topic orders --group billing\n  sazava acl " + verb + " bob -o write --topic logs. --prefix",
	}
	f := a.declareACL(command)
	command.MarkFlagsOneRequired("operation", "producer", "consumer")
	command.RunE = a.brief(func(ctx context.Context, s *session, args []string) error {
		acls, err := f.acls(args)
		if err != nil {
			return err
		}
		for i := range acls {
			acls[i].Permission, acls[i].Host = permission, cmp.Or(f.host, "*")
		}
		return s.showACLs(acls, s.CreateACLs(ctx, acls))
	})
	return command
}

func (a *app) aclList() *cobra.Command {
	command := &cobra.Command{Use: "list [USER]", Short: "List the ACLs that match", Args: cobra.MaximumNArgs(1)}
	f := a.declareACL(command)
	command.RunE = a.brief(func(ctx context.Context, s *session, args []string) error {
		filters, err := f.acls(args)
		if err != nil {
			return err
		}
		return s.showACLs(s.ACLs(ctx, filters...))
	})
	return command
}

func (a *app) aclDelete() *cobra.Command {
	command := &cobra.Command{Use: "delete USER", Short: "Delete those of a user's ACLs that list would show", Args: cobra.ExactArgs(1)}
	f := a.declareACL(command)
	command.RunE = a.brief(func(ctx context.Context, s *session, args []string) error {
		filters, err := f.acls(args)
		if err != nil {
			return err
		}
		deleted, err := s.DeleteACLs(ctx, filters)
		if err == nil && len(deleted) == 0 {
			return errors.New("no ACL matches")
		}
		return s.showACLs(deleted, err)
	})
	return command
}

func (s *session) showACLs(acls []client.ACL, err error) error {
	if err != nil {
		return err
	}
	return list(s, "PERMISSION PRINCIPAL HOST OPERATION RESOURCE PATTERN NAME", acls, func(a client.ACL) []string {
		return []string{a.Permission.String(), a.Principal, a.Host, a.Operation.String(), a.Type.String(), a.Pattern.String(), a.Name}
	})
}
