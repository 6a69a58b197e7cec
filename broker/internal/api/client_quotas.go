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
	"sazava/internal/security/quota"
	"sazava/protocol"
)

// The types of the parts of an entity.
const (
	userEntity    = "user"
	clientEntity  = "client-id"
	addressEntity = "ip"
)

func (s *Server) describeClientQuotas(ctx context.Context, call *protocol.Call, req *kmsg.DescribeClientQuotasRequest) *kmsg.DescribeClientQuotasResponse {
	if err := cmp.Or(s.access(call).checkCluster(acl.ClusterDescribeConfigs), checkQuotaFilter(req.Components)); err != nil {
		return &kmsg.DescribeClientQuotasResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	resp := &kmsg.DescribeClientQuotasResponse{Entries: []kmsg.DescribeClientQuotasResponseEntry{}}
	for stored := range s.configView(ctx).image.Entries(metadata.QuotaEntries).All() {
		entry := kmsg.DescribeClientQuotasResponseEntry{Entity: entityParts(quota.ParseKey(stored.Name))}
		if !selectsEntity(req, entry.Entity) {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(stored.Values)) {
			entry.Values = append(entry.Values, kmsg.DescribeClientQuotasResponseEntryValue{Key: key, Value: quota.ParseValue(stored.Values[key])})
		}
		resp.Entries = append(resp.Entries, entry)
	}
	return resp
}

func checkQuotaFilter(components []kmsg.DescribeClientQuotasRequestComponent) error {
	seen := map[string]bool{}
	for _, c := range components {
		switch {
		case c.EntityType == "" || seen[c.EntityType]:
			return kafkaerr.New(kerr.InvalidRequest, "the filter has an empty entity type, or one twice")
		case c.EntityType != userEntity && c.EntityType != clientEntity && c.EntityType != addressEntity:
			return kafkaerr.New(kerr.UnsupportedVersion, "there is no entity type %.100q", c.EntityType)
		case c.MatchType < kmsg.QuotasMatchTypeExact || c.MatchType > kmsg.QuotasMatchTypeAny:
			return kafkaerr.New(kerr.InvalidRequest, "there is no match type %d", c.MatchType)
		case (c.MatchType == kmsg.QuotasMatchTypeExact) != (c.Match != nil):
			return kafkaerr.New(kerr.InvalidRequest, "an exact match takes a name, and no other does")
		}
		seen[c.EntityType] = true
	}
	if seen[addressEntity] && len(seen) > 1 {
		return kafkaerr.New(kerr.InvalidRequest, "an address cannot be combined with a user or a client id")
	}
	return nil
}

type entityPart = kmsg.DescribeClientQuotasResponseEntryEntity

func entityParts(entity quota.Entity) (parts []entityPart) {
	add := func(kind string, part quota.Part) {
		switch {
		case part.Name != "":
			parts = append(parts, entityPart{Type: kind, Name: &part.Name})
		case part.Present:
			parts = append(parts, entityPart{Type: kind})
		}
	}
	add(userEntity, entity.User)
	add(clientEntity, entity.Client)
	return parts
}

func selectsEntity(req *kmsg.DescribeClientQuotasRequest, parts []entityPart) bool {
	for _, c := range req.Components {
		matches := func(part entityPart) bool {
			sameName := c.Match == part.Name || c.Match != nil && part.Name != nil && *c.Match == *part.Name
			return part.Type == c.EntityType && (sameName || c.MatchType == kmsg.QuotasMatchTypeAny)
		}
		if !slices.ContainsFunc(parts, matches) {
			return false
		}
	}
	return !req.Strict || len(parts) == len(req.Components)
}

func (s *Server) alterClientQuotas(ctx context.Context, call *protocol.Call, req *kmsg.AlterClientQuotasRequest) *kmsg.AlterClientQuotasResponse {
	refusal := s.access(call).checkCluster(acl.ClusterAlterConfigs)
	errs, seen := make([]error, len(req.Entries)), map[quota.Entity]bool{}
	var keys []string
	var positions []int
	for i, entry := range req.Entries {
		entity, err := parseEntity(entry.Entity)
		if err == nil && seen[entity] {
			err = kafkaerr.New(kerr.InvalidRequest, "the request names this entity more than once")
		}
		seen[entity] = true
		_, invalid := editQuotas(map[string]string{}, entry.Ops)
		if errs[i] = cmp.Or(refusal, err, invalid); errs[i] == nil && !req.ValidateOnly {
			keys, positions = append(keys, entity.Key()), append(positions, i)
		}
	}
	edit := func(i int, current map[string]string) (map[string]string, error) {
		return editQuotas(current, req.Entries[positions[i]].Ops)
	}
	for i, err := range s.Controller.AlterEntries(ctx, metadata.QuotaEntries, keys, edit) {
		errs[positions[i]] = err
	}
	resp := kmsg.NewPtrAlterClientQuotasResponse()
	for i, entry := range req.Entries {
		answer := kmsg.AlterClientQuotasResponseEntry{ErrorCode: kafkaerr.Code(errs[i]), ErrorMessage: kafkaerr.Message(errs[i])}
		for _, part := range entry.Entity {
			answer.Entity = append(answer.Entity, kmsg.AlterClientQuotasResponseEntryEntity(part))
		}
		resp.Entries = append(resp.Entries, answer)
	}
	return resp
}

func parseEntity(parts []kmsg.AlterClientQuotasRequestEntryEntity) (entity quota.Entity, err error) {
	for _, given := range parts {
		part := map[string]*quota.Part{userEntity: &entity.User, clientEntity: &entity.Client}[given.Type]
		switch {
		case part == nil:
			return quota.Entity{}, kafkaerr.New(kerr.InvalidRequest, "Sazava has quotas by user and by client-id, not by %.100q", given.Type)
		case part.Present:
			return quota.Entity{}, kafkaerr.New(kerr.InvalidRequest, "the entity has more than one %s", given.Type)
		case given.Name != nil && *given.Name == "":
			return quota.Entity{}, kafkaerr.New(kerr.InvalidRequest, "the entity's %s is empty", given.Type)
		case given.Name != nil:
			part.Name = *given.Name
		}
		part.Present = true
	}
	if len(parts) == 0 {
		err = kafkaerr.New(kerr.InvalidRequest, "the entity has neither a user nor a client-id")
	}
	return entity, err
}

func editQuotas(values map[string]string, ops []kmsg.AlterClientQuotasRequestEntryOp) (map[string]string, error) {
	seen := map[string]bool{}
	for _, op := range ops {
		if seen[op.Key] {
			return nil, kafkaerr.New(kerr.InvalidRequest, "the request changes %.100q more than once", op.Key)
		}
		if seen[op.Key] = true; op.Remove {
			delete(values, op.Key)
			continue
		}
		text, err := quota.FormatValue(op.Key, op.Value)
		if err != nil {
			return nil, kafkaerr.Wrap(kerr.InvalidRequest, err)
		}
		values[op.Key] = text
	}
	return values, nil
}
