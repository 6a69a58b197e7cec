package health

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"

	"sazava/internal/settings"
)

const reasonBytesMax = 4 << 10

// CheckStoppable returns why the node should not be stopped yet. It asks the HTTP port, which needs no login.
func CheckStoppable(ctx context.Context, s *settings.Server) error {
	host, port, err := net.SplitHostPort(s.HTTPListener)
	if err != nil {
		return errors.New("http.listener is off: ask with `sazava cluster may-stop` instead")
	}
	if host == "" {
		host = "127.0.0.1"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(host, port)+"/stoppable", nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(response.Body, reasonBytesMax)) // The status is the answer.
	return errors.New("the node should not be stopped yet: " + strings.TrimSpace(string(reason)))
}
