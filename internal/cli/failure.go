package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/cli/client"
)

// A printableError cannot steer a terminal.
type printableError struct{ cause error }

func (e printableError) Error() string { return client.Printable(e.cause.Error(), "\n") }
func (e printableError) Unwrap() error { return e.cause }

// Report writes why a command failed. It looks for --json itself, since the flags may be what failed.
func Report(to io.Writer, args []string, err error) {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	if !slices.Contains(args, "--json") && !slices.Contains(args, "--json=true") {
		fmt.Fprintln(to, "sazava:", err)
		return
	}
	failure := map[string]string{"error": err.Error()}
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		failure["code"] = code.Message
	}
	writeJSONLine(to, failure)
}

func writeJSONLine(to io.Writer, fields map[string]string) {
	encoded, _ := json.Marshal(fields) // Strings always have an encoding.
	_, _ = to.Write(appendJSON(nil, encoded))
}
