package settings

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func (s *Server) httpRows() []setting {
	return []setting{
		row("http.listener", "localhost:9644", addressOrOff(&s.HTTPListener),
			"Where the health checks, the metrics and the console are served. An empty host means every interface. If it is not set, a taken port only warns, and a broker inside a Go program serves no HTTP."),
		row("http.pprof.enable", "false", boolean(&s.HTTPPprof), "Serves Go's profiles under `/debug/pprof/`, to anyone who reaches `http.listener`."),
		row("http.metrics.names.enable", unset, boolean(&s.HTTPMetricNames),
			"Whether `/metrics`, which asks for no login, names topics and groups. Unset, it does unless there is an authorizer or a listener that authenticates."),
		row("http.console.enable", "true", boolean(&s.HTTPConsole), "Serves the web console at `/`."),
		row("http.console.listener.name", unset, anyText(&s.HTTPConsoleListener),
			"The listener whose client the console is. Unset, it is [one that takes a password](monitoring.md#who-sees-what), or on a broker with no security the inter-broker listener."),
		row("http.allowed.hosts", unset, list(&s.HTTPAllowedHosts, "a list of host names"),
			"Further names by which a browser may reach the console. Addresses, `localhost` and the advertised hosts always work."),
	}
}

func addressOrOff(field *string) value {
	return parsed(field, kmsg.ConfigTypeString, "host:port, or off", func(text string) (string, bool) {
		if text == "" || strings.EqualFold(text, "off") {
			return "", true
		}
		_, _, ok := splitAddress(text)
		return text, ok
	})
}
