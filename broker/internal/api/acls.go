package api

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

// aclsMax bounds what every broker keeps in memory.
const aclsMax = 100_000

// checkACLRequest answers as Kafka does when it has no authorizer. MirrorMaker
// and admin consoles expect that answer, and fail on an API that is missing.
func (s *Server) checkACLRequest(call *protocol.Call, r acl.Right) error {
	if !s.Static.Authorizer {
		return kafkaerr.New(kerr.SecurityDisabled, "this broker has no authorizer, so it keeps no ACLs")
	}
	return s.access(call).checkCluster(r)
}

// patternOf fills in what v0 of the ACL APIs has no field for.
func patternOf(version int16, sent kmsg.ACLResourcePatternType) kmsg.ACLResourcePatternType {
	if version == 0 {
		return kmsg.ACLResourcePatternTypeLiteral
	}
	return sent
}

func checkFilter(filter acl.Filter) error {
	if err := filter.Validate(); err != nil {
		return kafkaerr.Wrap(kerr.InvalidRequest, err)
	}
	return nil
}

func (s *Server) describeACLs(ctx context.Context, call *protocol.Call, req *kmsg.DescribeACLsRequest) *kmsg.DescribeACLsResponse {
	filter := acl.Filter{
		Resource: req.ResourceType, Pattern: patternOf(req.Version, req.ResourcePatternType), Name: req.ResourceName,
		Principal: req.Principal, Host: req.Host, Operation: req.Operation, Permission: req.PermissionType,
	}
	if err := cmp.Or(s.checkACLRequest(call, acl.ClusterDescribe), checkFilter(filter)); err != nil {
		return &kmsg.DescribeACLsResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	_, _ = s.Controller.Current(ctx) // without etcd, the ACLs in force are the answer
	resp := kmsg.NewPtrDescribeACLsResponse()
	var last acl.Binding
	for _, found := range s.Authorizer.policy.Load().Select(filter) {
		if found.Resource != last.Resource || found.Pattern != last.Pattern || found.Name != last.Name {
			resp.Resources = append(resp.Resources,
				kmsg.DescribeACLsResponseResource{ResourceType: found.Resource, ResourceName: found.Name, ResourcePatternType: found.Pattern})
		}
		resource := &resp.Resources[len(resp.Resources)-1]
		resource.ACLs = append(resource.ACLs, kmsg.DescribeACLsResponseResourceACL{
			Principal: found.Principal, Host: found.Host, Operation: found.Operation, PermissionType: found.Permission,
		})
		last = found
	}
	return resp
}

func (s *Server) createACLs(ctx context.Context, call *protocol.Call, req *kmsg.CreateACLsRequest) *kmsg.CreateACLsResponse {
	errs := slices.Repeat([]error{s.checkACLRequest(call, acl.ClusterAlter)}, len(req.Creations))
	if cmp.Or(errs...) == nil {
		bindings := make([]acl.Binding, len(req.Creations))
		for i, c := range req.Creations {
			bindings[i] = acl.Binding{
				Resource: c.ResourceType, Pattern: patternOf(req.Version, c.ResourcePatternType), Name: c.ResourceName,
				Principal: c.Principal, Host: c.Host, Operation: c.Operation, Permission: c.PermissionType,
			}
		}
		errs = s.StoreACLs(ctx, bindings)
	}
	resp := kmsg.NewPtrCreateACLsResponse()
	for _, err := range errs {
		resp.Results = append(resp.Results, kmsg.CreateACLsResponseResult{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)})
	}
	return resp
}

// StoreACLs returns an outcome for each binding. One that exists already is a success.
func (s *Server) StoreACLs(ctx context.Context, bindings []acl.Binding) []error {
	outcomes := map[acl.Binding]error{}
	var valid []acl.Binding
	stored, room := s.image().Entries(metadata.ACLEntries), aclsMax
	if policy := s.Authorizer.policy.Load(); policy != nil {
		room -= policy.Len()
	}
	for _, binding := range bindings {
		if _, seen := outcomes[binding]; seen {
			continue
		}
		switch err, isNew := binding.Validate(), stored.Get(binding.Key()).Values == nil; {
		case err != nil:
			outcomes[binding] = kafkaerr.Wrap(kerr.InvalidRequest, err)
		case isNew && room <= 0:
			outcomes[binding] = kafkaerr.New(kerr.PolicyViolation, "the cluster has %d ACLs, which is the limit", aclsMax)
		default:
			if outcomes[binding], valid = nil, append(valid, binding); isNew {
				room--
			}
		}
	}
	maps.Copy(outcomes, s.writeACLs(ctx, valid, acl.Binding.Values))
	errs := make([]error, len(bindings))
	for i, binding := range bindings {
		errs[i] = outcomes[binding]
	}
	return errs
}

// writeACLs gives the entry of each of some distinct bindings its values.
func (s *Server) writeACLs(ctx context.Context, bindings []acl.Binding, values func(acl.Binding) map[string]string) map[acl.Binding]error {
	keys := make([]string, len(bindings))
	for i, binding := range bindings {
		keys[i] = binding.Key()
	}
	edit := func(i int, _ map[string]string) (map[string]string, error) { return values(bindings[i]), nil }
	outcomes := make(map[acl.Binding]error, len(bindings))
	for i, err := range s.Controller.AlterEntries(ctx, metadata.ACLEntries, keys, edit) {
		outcomes[bindings[i]] = err
	}
	return outcomes
}

func (s *Server) deleteACLs(ctx context.Context, call *protocol.Call, req *kmsg.DeleteACLsRequest) *kmsg.DeleteACLsResponse {
	refusal := s.checkACLRequest(call, acl.ClusterAlter)
	if refusal == nil {
		_, refusal = s.Controller.Current(ctx)
	}
	resp := &kmsg.DeleteACLsResponse{Results: make([]kmsg.DeleteACLsResponseResult, len(req.Filters))}
	policy, selected, total := s.Authorizer.policy.Load(), make([][]acl.Binding, len(req.Filters)), 0
	for i, f := range req.Filters {
		filter := acl.Filter{
			Resource: f.ResourceType, Pattern: patternOf(req.Version, f.ResourcePatternType), Name: f.ResourceName,
			Principal: f.Principal, Host: f.Host, Operation: f.Operation, Permission: f.PermissionType,
		}
		err := cmp.Or(refusal, checkFilter(filter))
		if err == nil && total >= aclsMax {
			err = kafkaerr.New(kerr.InvalidRequest, "the filters before this one have selected %d ACLs, which fill a reply", total)
		}
		if resp.Results[i].ErrorCode, resp.Results[i].ErrorMessage = kafkaerr.Code(err), kafkaerr.Message(err); err == nil {
			selected[i] = policy.Select(filter)
			total += len(selected[i])
		}
	}
	doomed := withoutRepeats(slices.Concat(selected...), func(b acl.Binding) acl.Binding { return b })
	outcomes := s.writeACLs(ctx, doomed, func(acl.Binding) map[string]string { return nil })
	for i, bindings := range selected {
		for _, found := range bindings {
			resp.Results[i].MatchingACLs = append(resp.Results[i].MatchingACLs, kmsg.DeleteACLsResponseResultMatchingACL{
				ErrorCode: kafkaerr.Code(outcomes[found]), ErrorMessage: kafkaerr.Message(outcomes[found]),
				ResourceType: found.Resource, ResourceName: found.Name, ResourcePatternType: found.Pattern,
				Principal: found.Principal, Host: found.Host, Operation: found.Operation, PermissionType: found.Permission,
			})
		}
	}
	return resp
}
