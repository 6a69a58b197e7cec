package container

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
)

// StorageTool answers kafka-storage, which start scripts run before the broker.
func StorageTool(args []string) (string, error) {
	addsUser := func(arg string) bool { return strings.HasPrefix(arg, "--add-scram") || arg == "-S" }
	switch {
	case slices.Equal(args, []string{"random-uuid"}):
		var id [16]byte
		rand.Read(id[:])
		id[0] &= 0x7f // or it could start with a dash, and be taken for a flag
		return base64.RawURLEncoding.EncodeToString(id[:]), nil
	case len(args) == 0 || args[0] != "format":
		return "", errors.New("the commands are random-uuid and format")
	case slices.ContainsFunc(args, addsUser):
		return "", errors.New("--add-scram is not supported: set KAFKA_SASL_SCRAM_USERS=name=password,name=password instead")
	}
	return "Sazava has no format step. A new cluster takes its id from CLUSTER_ID, or draws one.", nil
}
