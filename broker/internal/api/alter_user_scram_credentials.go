package api

import (
	"context"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/internal/security/sasl"
	"sazava/protocol"
)

// credentialPartBytesMax bounds a name and a salt, which every broker keeps in memory.
const credentialPartBytesMax = 1024

// A credentialChange with no upsertion deletes.
type credentialChange struct {
	mechanism int8
	upsertion *kmsg.AlterUserSCRAMCredentialsRequestUpsertion
}

func (s *Server) alterUserScramCredentials(
	ctx context.Context, call *protocol.Call, req *kmsg.AlterUserSCRAMCredentialsRequest,
) *kmsg.AlterUserSCRAMCredentialsResponse {
	changes := map[string][]credentialChange{}
	for _, deletion := range req.Deletions {
		changes[deletion.Name] = append(changes[deletion.Name], credentialChange{mechanism: deletion.Mechanism})
	}
	for _, upsertion := range req.Upsertions {
		changes[upsertion.Name] = append(changes[upsertion.Name], credentialChange{upsertion.Mechanism, &upsertion})
	}
	names := slices.Sorted(maps.Keys(changes))
	refusal := s.access(call).checkCluster(acl.ClusterAlter)
	errs := slices.Repeat([]error{refusal}, len(names))
	if refusal == nil {
		errs = s.Controller.AlterEntries(ctx, metadata.CredentialEntries, names, func(i int, stored map[string]string) (map[string]string, error) {
			return stored, alterUser(names[i], stored, changes[names[i]])
		})
	}
	resp := kmsg.NewPtrAlterUserSCRAMCredentialsResponse()
	for i, name := range names {
		resp.Results = append(resp.Results,
			kmsg.AlterUserSCRAMCredentialsResponseResult{User: name, ErrorCode: kafkaerr.Code(errs[i]), ErrorMessage: kafkaerr.Message(errs[i])})
	}
	return resp
}

// alterUser edits stored, of which nothing is kept after an error.
func alterUser(name string, stored map[string]string, changes []credentialChange) error {
	if name == "" || len(name) > credentialPartBytesMax || !utf8.ValidString(name) {
		return kafkaerr.New(kerr.UnacceptableCredential, "a user's name must be 1 to %d bytes of UTF-8", credentialPartBytesMax)
	}
	changed := map[int8]bool{}
	for _, change := range changes {
		switch {
		case change.mechanism < 1 || int(change.mechanism) > len(sasl.Hashes()):
			return kafkaerr.New(kerr.UnsupportedSaslMechanism, "%d is not a SCRAM mechanism", change.mechanism)
		case changed[change.mechanism]:
			return kafkaerr.New(kerr.DuplicateResource, "a credential is changed twice in one request")
		}
		changed[change.mechanism] = true
		if err := change.apply(stored, sasl.Hashes()[change.mechanism-1]); err != nil {
			return err
		}
	}
	return nil
}

func (c credentialChange) apply(stored map[string]string, hash sasl.Hash) error {
	switch u := c.upsertion; {
	case u == nil && stored[string(hash)] == "":
		return kafkaerr.New(kerr.ResourceNotFound, "the user has no credential for %s", hash)
	case u == nil:
		delete(stored, string(hash))
	case u.Iterations < sasl.IterationsMin || u.Iterations > sasl.IterationsMax:
		return kafkaerr.New(kerr.UnacceptableCredential, "iterations must be from %d to %d", sasl.IterationsMin, sasl.IterationsMax)
	case len(u.Salt) == 0 || len(u.Salt) > credentialPartBytesMax:
		return kafkaerr.New(kerr.UnacceptableCredential, "the salt must be 1 to %d bytes", credentialPartBytesMax)
	default:
		stored[string(hash)] = hash.FromSalted(u.SaltedPassword, u.Salt, u.Iterations).Encode()
	}
	return nil
}
