package settings

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestKRaftFileStarts(t *testing.T) {
	s, warnings := load(t, Sources{File: "testdata/kraft.properties"})
	equal(t, "listeners", s.Listeners, []Listener{{"PLAINTEXT", "", 9092}})
	equal(t, "advertised", s.AdvertisedListeners, []Listener{{"PLAINTEXT", "localhost", 9092}})
	equal(t, "controller", s.ControllerListener, &Listener{"CONTROLLER", "", 9093})
	equal(t, "advertised controller", s.AdvertisedControllerListener, &Listener{"CONTROLLER", "localhost", 9093})
	equal(t, "voters", s.Voters, []Voter{{-1, "localhost", 9093}})
	equal(t, "metadata", s.MetadataLogDir, "/tmp/kraft-combined-logs")
	equal(t, "warnings", len(warnings), 1)
}

func TestTopologies(t *testing.T) {
	const (
		voters = " controller.quorum.voters=1@a:9093,2@b:9093,3@[::1]:9093 "
		both   = " listeners=PLAINTEXT://a:1,CONTROLLER://a:9093 "
	)
	for _, c := range []struct{ name, given, want string }{
		{"combined", "process.roles=controller,broker" + voters + both, "1 broker controller voters=3 at=a:9093 via=PLAINTEXT [PLAINTEXT a:1]"},
		{"a voter by its id", "node.id=2" + voters + both, "2 broker controller voters=3 at=a:9093 via=PLAINTEXT [PLAINTEXT a:1]"},
		{"a broker by its id", "node.id=4" + voters + both, "4 broker voters=3 via=PLAINTEXT [PLAINTEXT a:1]"},
		{"broker only", "node.id=0 process.roles=broker" + voters, "0 broker voters=3 via=PLAINTEXT [PLAINTEXT HOST:9092]"},
		{"controller only", "process.roles=controller listeners=CONTROLLER://:9093 inter.broker.listener.name=X" + voters, "1 controller voters=3 at=:9093"},
		{"a voter by its listener", "controller.quorum.bootstrap.servers=a:9093" + both, "1 broker controller voters=1 at=a:9093 via=PLAINTEXT [PLAINTEXT a:1]"},
		{"no voters", "process.roles=broker,controller" + both, "1 broker controller voters=0 via=PLAINTEXT [PLAINTEXT a:1]"},
		{"external etcd wins", "process.roles=broker,controller etcd.endpoints=http://e:2379/" + voters + both, "1 broker voters=0 via=PLAINTEXT [PLAINTEXT a:1]"},
		{"the older id", "broker.id=5 listeners=PLAINTEXT://0.0.0.0:0", "5 broker controller voters=0 via=PLAINTEXT [PLAINTEXT HOST:0]"},
		{
			"named listeners",
			"listeners=in://:1,OUT://[::]:2,THIRD://c:3 advertised.listeners=OUT://[::1]:22,IN://b:0 listener.security.protocol.map=IN:PLAINTEXT,out:plaintext,THIRD:PLAINTEXT inter.broker.listener.name=out",
			"1 broker controller voters=0 via=OUT [IN b:1] [OUT [::1]:22] [THIRD c:3]",
		},
	} {
		hostname, _ := os.Hostname()
		equal(t, c.name, topology(server(t, c.given)), strings.ReplaceAll(c.want, "HOST", hostname))
	}
}

func topology(s *Server) string {
	words := []string{fmt.Sprint(s.NodeID)}
	if s.IsBroker {
		words = append(words, "broker")
	}
	if s.IsController {
		words = append(words, "controller")
	}
	words = append(words, fmt.Sprintf("voters=%d", len(s.Voters)))
	if s.ControllerListener != nil {
		words = append(words, "at="+s.ControllerListener.Address())
	}
	if s.InterBrokerListener != "" {
		words = append(words, "via="+s.InterBrokerListener)
	}
	for _, listener := range s.AdvertisedListeners {
		words = append(words, fmt.Sprintf("[%s %s]", listener.Name, listener.Address()))
	}
	return strings.Join(words, " ")
}
