package broker

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestACLCallsSayThatThereIsNoAuthorizer(t *testing.T) {
	b := startBroker(t)
	wantCode(t, request(t, b, &kmsg.DescribeACLsRequest{Version: 3}).ErrorCode, kerr.SecurityDisabled)
	created := request(t, b, &kmsg.CreateACLsRequest{Version: 3, Creations: make([]kmsg.CreateACLsRequestCreation, 2)})
	wantCode(t, created.Results[1].ErrorCode, kerr.SecurityDisabled)
	deleted := request(t, b, &kmsg.DeleteACLsRequest{Version: 3, Filters: make([]kmsg.DeleteACLsRequestFilter, 2)})
	wantCode(t, deleted.Results[1].ErrorCode, kerr.SecurityDisabled)
}
