package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ClusterName is the name of the cluster as a resource.
const ClusterName = "kafka-cluster"

// A Resource is what an ACL is about.
type Resource struct {
	Type    kmsg.ACLResourceType        `json:"resourceType"`
	Name    string                      `json:"resourceName"`
	Pattern kmsg.ACLResourcePatternType `json:"patternType"`
}

// An ACL allows or denies one operation. As a filter, its zero fields match anything.
type ACL struct {
	Resource
	Principal  string                 `json:"principal"`
	Host       string                 `json:"host"`
	Operation  kmsg.ACLOperation      `json:"operation"`
	Permission kmsg.ACLPermissionType `json:"permission"`
}

func (a ACL) compare(b ACL) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Pattern, b.Pattern), cmp.Compare(a.Principal, b.Principal),
		cmp.Compare(a.Host, b.Host), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Permission, b.Permission))
}

func (a ACL) filter() kmsg.DeleteACLsRequestFilter {
	orAny := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	return kmsg.DeleteACLsRequestFilter{
		ResourceType: cmp.Or(a.Type, kmsg.ACLResourceTypeAny), ResourceName: orAny(a.Name),
		ResourcePatternType: cmp.Or(a.Pattern, kmsg.ACLResourcePatternTypeAny), Principal: orAny(a.Principal), Host: orAny(a.Host),
		Operation: cmp.Or(a.Operation, kmsg.ACLOperationAny), PermissionType: cmp.Or(a.Permission, kmsg.ACLPermissionTypeAny),
	}
}

// ACLs returns those that match any of the filters.
func (c *Client) ACLs(ctx context.Context, filters ...ACL) ([]ACL, error) {
	found := []ACL{}
	for _, filter := range filters {
		f := filter.filter()
		req := kmsg.DescribeACLsRequest{
			ResourceType: f.ResourceType, ResourceName: f.ResourceName, ResourcePatternType: f.ResourcePatternType,
			Principal: f.Principal, Host: f.Host, Operation: f.Operation, PermissionType: f.PermissionType,
		}
		resp, err := req.RequestWith(ctx, c)
		if err != nil {
			return nil, err
		}
		if err := Refused(resp.ErrorCode, resp.ErrorMessage); err != nil {
			return nil, err
		}
		for _, r := range resp.Resources {
			for _, a := range r.ACLs {
				found = append(found, ACL{Resource{r.ResourceType, r.ResourceName, r.ResourcePatternType}, a.Principal, a.Host, a.Operation, a.PermissionType})
			}
		}
	}
	return SortACLs(found), nil
}

// SortACLs also drops repeats.
func SortACLs(acls []ACL) []ACL {
	slices.SortFunc(acls, ACL.compare)
	return slices.Compact(acls)
}

// CreateACLs adds them.
func (c *Client) CreateACLs(ctx context.Context, acls []ACL) error {
	req := kmsg.NewPtrCreateACLsRequest()
	for _, a := range acls {
		req.Creations = append(req.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: a.Type, ResourceName: a.Name, ResourcePatternType: a.Pattern,
			Principal: a.Principal, Host: a.Host, Operation: a.Operation, PermissionType: a.Permission,
		})
	}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	for _, result := range resp.Results {
		err = cmp.Or(err, Refused(result.ErrorCode, result.ErrorMessage))
	}
	return err
}

// DeleteACLs removes and returns those that match any of the filters.
func (c *Client) DeleteACLs(ctx context.Context, filters []ACL) ([]ACL, error) {
	req := kmsg.NewPtrDeleteACLsRequest()
	for _, filter := range filters {
		req.Filters = append(req.Filters, filter.filter())
	}
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	deleted := []ACL{}
	for _, result := range resp.Results {
		err = cmp.Or(err, Refused(result.ErrorCode, result.ErrorMessage))
		for _, a := range result.MatchingACLs {
			err = cmp.Or(err, Refused(a.ErrorCode, a.ErrorMessage))
			deleted = append(deleted, ACL{Resource{a.ResourceType, a.ResourceName, a.ResourcePatternType}, a.Principal, a.Host, a.Operation, a.PermissionType})
		}
	}
	return SortACLs(deleted), err
}

// ProducerOperations are what a producer needs on a kind of resource.
func ProducerOperations(on kmsg.ACLResourceType) []kmsg.ACLOperation {
	return map[kmsg.ACLResourceType][]kmsg.ACLOperation{
		kmsg.ACLResourceTypeTopic:           {kmsg.ACLOperationWrite, kmsg.ACLOperationDescribe, kmsg.ACLOperationCreate},
		kmsg.ACLResourceTypeTransactionalId: {kmsg.ACLOperationWrite, kmsg.ACLOperationDescribe},
	}[on]
}

// ConsumerOperations are what a consumer needs on a kind of resource.
func ConsumerOperations(on kmsg.ACLResourceType) []kmsg.ACLOperation {
	return map[kmsg.ACLResourceType][]kmsg.ACLOperation{
		kmsg.ACLResourceTypeTopic: {kmsg.ACLOperationRead, kmsg.ACLOperationDescribe},
		kmsg.ACLResourceTypeGroup: {kmsg.ACLOperationRead},
	}[on]
}

// ParseOperation reads the name of an operation, which must have a meaning for the kind of resource.
func ParseOperation(name string, on kmsg.ACLResourceType) (kmsg.ACLOperation, error) {
	meaningful := "All " + map[kmsg.ACLResourceType]string{
		kmsg.ACLResourceTypeTopic:           "Read Write Create Describe Delete Alter DescribeConfigs AlterConfigs",
		kmsg.ACLResourceTypeGroup:           "Read Describe Delete DescribeConfigs AlterConfigs",
		kmsg.ACLResourceTypeCluster:         "Create ClusterAction DescribeConfigs AlterConfigs IdempotentWrite Alter Describe",
		kmsg.ACLResourceTypeTransactionalId: "Describe Write",
		kmsg.ACLResourceTypeDelegationToken: "Describe",
		kmsg.ACLResourceTypeUser:            "CreateTokens DescribeTokens",
	}[on]
	plain := strings.NewReplacer("_", "", "-", "").Replace(strings.TrimSpace(name))
	if !slices.Contains(strings.Fields(strings.ToLower(meaningful)), strings.ToLower(plain)) {
		return 0, fmt.Errorf("the operation %q has no meaning for a %v: use one of %s", name, on, meaningful)
	}
	return kmsg.ParseACLOperation(plain)
}
