package settings

import (
	"strings"
	"testing"
)

func TestAProvidersTrustManagerStopsTheStart(t *testing.T) {
	for given, refused := range map[string]bool{
		"listeners=SSL://:1 ssl.trustmanager.algorithm=Spiffe":                   true,
		"listeners=SSL://:1 listener.name.ssl.ssl.trustmanager.algorithm=Spiffe": true,
		"listeners=SSL://:1 ssl.trustmanager.algorithm=SunX509":                  false,
		"listeners=PLAINTEXT://:1 ssl.trustmanager.algorithm=Spiffe":             false,
	} {
		_, _, err := Load(Sources{Overrides: strings.Fields(given + " security.providers=a.Creator")})
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), trustManagerKey) {
			t.Errorf("%s: %v", given, err)
		}
	}
}
