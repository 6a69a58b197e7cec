package s3test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
)

// DialLoopback refuses every other address, so that no test can reach an instance's metadata.
func DialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
		return nil, fmt.Errorf("a test must not dial %s", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}
