package settings

import (
	"slices"
	"strings"
	"testing"
)

func TestTheControllerPortIsAsShutAsTheBrokersListener(t *testing.T) {
	const (
		voter      = "controller.quorum.voters=1@a:1 node.id=1 controller.listener.names=C "
		controller = voter + "process.roles=controller listeners=C://:1 "
		protocols  = "listener.security.protocol.map="
	)
	for given, want := range map[string]string{
		"listeners=SASL_SSL://:2":                                             "",
		"listeners=SASL_SSL://:2 etcd.endpoints=a:1":                          "",
		"listeners=SASL_SSL://:2 controller.quorum.voters=9@a:1":              "SASL_SSL",
		voter + "listeners=C://:1,PLAINTEXT://:2,SASL_SSL://:3":               "",
		voter + "listeners=C://:1,SASL_PLAINTEXT://:2":                        "SASL_PLAINTEXT",
		voter + "listeners=C://:1,SSL://:2":                                   "",
		voter + "listeners=C://:1,SSL://:2 ssl.client.auth=required":          "SSL",
		voter + "listeners=C://:1,SSL://:2 ssl.client.auth=requested":         "SSL",
		voter + "listeners=C://:1,SASL_SSL://:2 " + protocols + "C:SSL":       "",
		voter + "listeners=C://:1,PLAINTEXT://:2 " + protocols + "C:SASL_SSL": "C",
		controller: "",
		controller + "inter.broker.listener.name=in " + protocols + "IN:SASL_SSL":   "IN",
		controller + "security.inter.broker.protocol=SASL_SSL":                      "SASL_SSL",
		controller + "sasl.inter.broker.username=node":                              "SASL_PLAINTEXT",
		voter + "process.roles=controller listeners=C://:1,SASL_SSL://:2":           "SASL_SSL",
		voter + "process.roles=controller listeners=C://:1,SSL://:2,PLAINTEXT://:3": "",
	} {
		s, warnings, err := FromMap(pairs(strings.TrimSpace(given)))
		if err != nil {
			t.Fatalf("%s: %v", given, err)
		}
		if got := s.ControllerLogin(); got != want {
			t.Errorf("%s: the port asks for the login of %q, want %q", given, got, want)
		}
		if want != "" && slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, "the metadata is reached") }) {
			t.Errorf("%s: a shut port is warned of", given)
		}
	}
}
