package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/internal/security/sasl"
	"sazava/protocol"
)

func (s *Server) describeUserScramCredentials(
	ctx context.Context, call *protocol.Call, req *kmsg.DescribeUserSCRAMCredentialsRequest,
) *kmsg.DescribeUserSCRAMCredentialsResponse {
	if err := s.access(call).checkCluster(acl.ClusterDescribe); err != nil {
		resp := &kmsg.DescribeUserSCRAMCredentialsResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
		for _, user := range req.Users {
			resp.Results = append(resp.Results,
				kmsg.DescribeUserSCRAMCredentialsResponseResult{User: user.Name, ErrorCode: resp.ErrorCode, ErrorMessage: resp.ErrorMessage})
		}
		return resp
	}
	resp := kmsg.NewPtrDescribeUserSCRAMCredentialsResponse()
	image, _ := s.Controller.Current(ctx) // without etcd, what is known is the best answer
	stored := image.Entries(metadata.CredentialEntries)
	if len(req.Users) == 0 {
		for entry := range stored.All() {
			resp.Results = append(resp.Results, describeUser(entry.Name, entry.Values))
		}
	}
	answered := map[string]int{}
	for _, user := range req.Users {
		if i, again := answered[user.Name]; again {
			resp.Results[i] = kmsg.DescribeUserSCRAMCredentialsResponseResult{
				User: user.Name, ErrorCode: kerr.DuplicateResource.Code, ErrorMessage: new("The request names this user twice"),
			}
			continue
		}
		answered[user.Name] = len(resp.Results)
		resp.Results = append(resp.Results, describeUser(user.Name, stored.Get(user.Name).Values))
	}
	return resp
}

func describeUser(name string, stored map[string]string) kmsg.DescribeUserSCRAMCredentialsResponseResult {
	result := kmsg.DescribeUserSCRAMCredentialsResponseResult{User: name}
	for i, hash := range sasl.Hashes() {
		if credential, ok := sasl.DecodeCredential(stored[string(hash)]); ok {
			result.CredentialInfos = append(result.CredentialInfos,
				kmsg.DescribeUserSCRAMCredentialsResponseResultCredentialInfo{Mechanism: int8(i + 1), Iterations: credential.Iterations})
		}
	}
	if len(result.CredentialInfos) == 0 {
		result.ErrorCode, result.ErrorMessage = kerr.ResourceNotFound.Code, new("The user has no SCRAM credential")
	}
	return result
}
