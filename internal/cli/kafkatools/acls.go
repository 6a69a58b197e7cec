package kafkatools

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

type aclsTool struct {
	*run
	pattern string
	answers *bufio.Reader
}

func resourceFlags() map[string]kmsg.ACLResourceType {
	return map[string]kmsg.ACLResourceType{
		"topic": kmsg.ACLResourceTypeTopic, "group": kmsg.ACLResourceTypeGroup, "transactional-id": kmsg.ACLResourceTypeTransactionalId,
		"delegation-token": kmsg.ACLResourceTypeDelegationToken, "user-principal": kmsg.ACLResourceTypeUser,
	}
}

func acls(ctx context.Context, r *run) error {
	t := aclsTool{run: r, answers: bufio.NewReader(r.in)}
	properties := r.connection()
	r.Bool("add", false, "add ACLs")
	r.Bool("remove", false, "remove ACLs")
	r.Bool("list", false, "list ACLs")
	for flag := range resourceFlags() {
		r.StringArray(flag, nil, "a resource's `name`, or *")
	}
	r.Bool("cluster", false, "the cluster as a resource")
	r.StringVar(&t.pattern, "resource-pattern-type", "literal", "literal or prefixed; to list or remove, also any or match")
	for _, permission := range []string{"allow", "deny"} {
		r.StringArray(permission+"-principal", nil, "whom to "+permission+", as `User:name`")
		r.StringArray(permission+"-host", nil, "the `address` to "+permission+" them from (default *)")
	}
	r.StringArray("principal", nil, "list only the ACLs of `User:name`")
	r.StringArray("operation", []string{"All"}, "an `operation`, such as Read or Write")
	r.Bool("producer", false, "the operations that a producer needs")
	r.Bool("consumer", false, "the operations that a consumer needs")
	r.Bool("idempotent", false, "with --producer, IdempotentWrite on the cluster too")
	r.Bool("force", false, "remove without asking")
	if err := r.parse("List, add and remove ACLs."); err != nil {
		return err
	}
	action, errAction := r.oneOf("action", "list", "add", "remove")
	resources, errResources := t.resources()
	if err := cmp.Or(errAction, t.check(), errResources); err != nil {
		return err
	}
	wanted := map[client.Resource][]client.ACL{}
	for _, resource := range resources {
		var err error
		if wanted[resource], err = t.entries(resource); err != nil {
			return err
		}
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) (err error) {
		if action == "list" {
			err = t.list(ctx, c, resources)
		}
		for _, resource := range resources {
			switch {
			case err != nil:
			case action == "add":
				err = t.add(ctx, c, resource, wanted[resource])
			case action == "remove":
				err = t.remove(ctx, c, resource, wanted[resource])
			}
		}
		if err != nil {
			r.printf("Error while executing ACL command: %s\n", exception(err))
			return exitError(1)
		}
		return nil
	})
}

func (t *aclsTool) check() error {
	resources := append(client.SortedKeys(resourceFlags()), "cluster")
	return cmp.Or(
		t.needs("add", resources...), t.needs("remove", resources...), t.needs("add", "allow-principal", "deny-principal"),
		t.excludes("list", "producer", "consumer", "allow-principal", "deny-principal", "allow-host", "deny-host"), t.needs("principal", "list"),
		t.excludes("producer", "operation", "deny-principal", "deny-host"), t.excludes("consumer", "operation", "deny-principal", "deny-host"),
		t.needs("producer", "topic"), t.needs("idempotent", "producer"), t.needs("consumer", "topic"), t.needs("consumer", "group"),
	)
}

func (t *aclsTool) values(flag string) []string {
	var trimmed []string
	for _, value := range t.Lookup(flag).Value.(pflag.SliceValue).GetSlice() { //nolint:errcheck // all are arrays
		trimmed = append(trimmed, strings.TrimSpace(value))
	}
	return trimmed
}

func (t *aclsTool) resources() ([]client.Resource, error) {
	pattern, err := kmsg.ParseACLResourcePatternType(t.pattern)
	if err != nil || t.Changed("add") && pattern != kmsg.ACLResourcePatternTypeLiteral && pattern != kmsg.ACLResourcePatternTypePrefixed {
		return nil, fmt.Errorf("--resource-pattern-type %s is not valid here", t.pattern)
	}
	var resources []client.Resource
	for _, flag := range client.SortedKeys(resourceFlags()) {
		for _, name := range t.values(flag) {
			if name == "" { // as a filter it would match every name
				return nil, fmt.Errorf("--%s must not be empty", flag)
			}
			resources = append(resources, client.Resource{Type: resourceFlags()[flag], Name: name, Pattern: pattern})
		}
	}
	if len(t.given("cluster", "idempotent")) > 0 {
		resources = append(resources, client.Resource{Type: kmsg.ACLResourceTypeCluster, Name: client.ClusterName, Pattern: kmsg.ACLResourcePatternTypeLiteral})
	}
	return resources, nil
}

func (t *aclsTool) operations(on kmsg.ACLResourceType) ([]kmsg.ACLOperation, error) {
	var operations []kmsg.ACLOperation
	if len(t.given("producer", "consumer")) == 0 {
		for _, name := range t.values("operation") {
			operation, err := client.ParseOperation(name, on)
			if err != nil {
				return nil, err
			}
			operations = append(operations, operation)
		}
	}
	if t.Changed("producer") {
		operations = client.ProducerOperations(on)
	}
	if t.Changed("consumer") {
		operations = append(operations, client.ConsumerOperations(on)...)
	}
	if t.Changed("idempotent") && on == kmsg.ACLResourceTypeCluster {
		operations = append(operations, kmsg.ACLOperationIdempotentWrite)
	}
	return operations, nil
}

// entries returns the ACLs that the flags give a resource.
func (t *aclsTool) entries(resource client.Resource) ([]client.ACL, error) {
	operations, err := t.operations(resource.Type)
	var entries []client.ACL
	for word, permission := range map[string]kmsg.ACLPermissionType{"allow": kmsg.ACLPermissionTypeAllow, "deny": kmsg.ACLPermissionTypeDeny} {
		hosts := t.values(word + "-host")
		if len(hosts) == 0 {
			hosts = []string{"*"}
		}
		for _, principal := range t.values(word + "-principal") {
			if !strings.Contains(principal, ":") || slices.Contains(hosts, "") {
				return nil, fmt.Errorf("--%s-principal %q must be like User:name, and its hosts not empty", word, principal)
			}
			for _, host := range hosts {
				for _, operation := range operations {
					entries = append(entries, client.ACL{Resource: resource, Principal: principal, Host: host, Operation: operation, Permission: permission})
				}
			}
		}
	}
	return client.SortACLs(entries), err
}

func resourceText(r client.Resource) string {
	return fmt.Sprintf("ResourcePattern(resourceType=%v, name=%s, patternType=%v)", r.Type, r.Name, r.Pattern)
}

func entryText(a client.ACL) string {
	return fmt.Sprintf("(principal=%s, host=%s, operation=%v, permissionType=%v)", a.Principal, a.Host, a.Operation, a.Permission)
}

func entriesText(acls []client.ACL) string {
	var lines []string
	for _, a := range acls {
		lines = append(lines, "\t"+entryText(a))
	}
	return strings.Join(lines, "\n")
}

func (t *aclsTool) list(ctx context.Context, c *client.Client, resources []client.Resource) error {
	if len(resources) == 0 {
		resources = []client.Resource{{}}
	}
	principals := t.values("principal")
	if len(principals) == 0 {
		principals = []string{""}
	}
	for _, principal := range principals {
		var filters []client.ACL
		for _, resource := range resources {
			filters = append(filters, client.ACL{Resource: resource, Principal: principal})
		}
		found, err := c.ACLs(ctx, filters...)
		if err != nil {
			return err
		}
		if principal != "" {
			t.printf("ACLs for principal `%s`\n", principal)
		}
		for len(found) > 0 {
			n := 1
			for n < len(found) && found[n].Resource == found[0].Resource {
				n++
			}
			t.printf("Current ACLs for resource `%s`:\n%s\n\n", resourceText(found[0].Resource), entriesText(found[:n]))
			found = found[n:]
		}
	}
	return nil
}

func (t *aclsTool) add(ctx context.Context, c *client.Client, resource client.Resource, wanted []client.ACL) error {
	existing, err := c.ACLs(ctx, client.ACL{Resource: resource})
	if err != nil {
		return err
	}
	var missing []client.ACL
	for _, a := range wanted {
		if slices.Contains(existing, a) {
			t.printf("Acl (pattern=%s, entry=%s) already exists.\n", resourceText(resource), entryText(a))
		} else {
			missing = append(missing, a)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	t.printf("Adding ACLs for resource `%s`: \n %s\n\n", resourceText(resource), entriesText(missing))
	return c.CreateACLs(ctx, missing)
}

func (t *aclsTool) remove(ctx context.Context, c *client.Client, resource client.Resource, filters []client.ACL) error {
	question := fmt.Sprintf("remove ACLs: \n %s \n from resource filter", entriesText(filters))
	if len(t.given("allow-principal", "deny-principal")) == 0 {
		question, filters = "delete all ACLs for resource filter", []client.ACL{{Resource: resource}}
	}
	if !t.Changed("force") {
		t.printf("Are you sure you want to %s `%s`? (y/n)\n", question, resourceText(resource))
		answer, err := t.answers.ReadString('\n')
		if answer == "" && err != nil {
			return errors.New("there is no answer on standard input: add --force")
		}
		if !strings.EqualFold(strings.TrimSpace(answer), "y") {
			return nil
		}
	}
	_, err := c.DeleteACLs(ctx, filters)
	return err
}
