package discovery

import (
	"context"
	"io"
	"net"
	"path"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"sazava/internal/settings"
)

// StandInAnswer is what the image's zookeeper-server-start, which only holds a port open, says to srvr.
const StandInAnswer = "Zookeeper version: none, since Sazava needs none\nMode: standalone\n"

// standsIn reports whether the only server is no ZooKeeper, but the image's stand-in.
func standsIn(ctx context.Context, z settings.ZooKeeper) bool {
	if len(z.Servers) != 1 {
		return false
	}
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", z.Servers[0])
	if err != nil {
		return false
	}
	defer conn.Close()
	// A failure leaves no answer.
	_ = conn.SetDeadline(time.Now().Add(sessionTimeout))
	_, _ = io.WriteString(conn, "srvr")
	answer, _ := io.ReadAll(io.LimitReader(conn, int64(len(StandInAnswer))))
	return string(answer) == StandInAnswer
}

// Brokers returns a PLAINTEXT address of each running broker that has one, for tools that were given only ZooKeeper's.
func Brokers(ctx context.Context, z settings.ZooKeeper) (addresses []string, err error) {
	conn, events, err := zk.Connect(z.Servers, sessionTimeout, zk.WithLogger(silence{}))
	if err != nil {
		return nil, err
	}
	s := &session{conn: conn, events: events, root: path.Join("/", z.Chroot, "sazava")}
	defer s.close()
	if err := s.awaitSession(ctx); err != nil {
		return nil, err
	}
	entries, err := s.read()
	for _, e := range entries {
		if e.live && e.Plaintext != "" && !strings.Contains(e.Plaintext, ",") {
			addresses = append(addresses, e.Plaintext)
		}
	}
	return addresses, err
}

// plaintextAddress returns where ZooKeeper's other clients reach a listener that asks for nothing, or "".
func (d *Directory) plaintextAddress() string {
	listener, ok := d.Settings.OpenListener()
	if !ok {
		return ""
	}
	if listener.OnEveryInterface() {
		listener.Host = d.self.Host
	}
	return listener.Address()
}
