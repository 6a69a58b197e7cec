package settings

import (
	"regexp"
	"strings"
)

// FromEnviron returns the settings in KAFKA_* variables, spelt as Kafka's
// container images spell them.
func FromEnviron(environ []string) map[string]string {
	// What launch scripts read, for the JVM and its logging.
	launcher := `(HOME|VERSION|DEBUG|LOG4J_.*|TOOLS_LOG4J_.*|JMX_.*|(.*_)?OPTS)=`
	// What Kubernetes sets in every pod for a service whose name starts with "kafka".
	serviceLink := `(.*_)?(SERVICE_(HOST|PORT(_.*)?)=|PORT_\d+_(TCP|UDP|SCTP)(_.*)?=|PORT=(tcp|udp|sctp)://)`
	notSetting := regexp.MustCompile(`^KAFKA_(` + strings.ReplaceAll(launcher+`|`+serviceLink, `.*`, `[^=]*`) + `)`)
	toKey := strings.NewReplacer("___", "-", "__", "_", "_", ".")

	given := map[string]string{}
	for _, variable := range environ {
		name, text, _ := strings.Cut(variable, "=")
		rest, isKafka := strings.CutPrefix(name, "KAFKA_")
		switch {
		case name == "CLUSTER_ID" && given["cluster.id"] == "":
			given["cluster.id"] = text
		case isKafka && !notSetting.MatchString(variable):
			given[toKey.Replace(strings.ToLower(strings.TrimPrefix(rest, "CFG_")))] = text
		}
	}
	return given
}

// ListenWhereAdvertised does what the images do when only the advertised
// listeners are given: the same names and ports, on every interface.
func ListenWhereAdvertised(given map[string]string) {
	var advertised []Listener
	if !notEmpty(listeners(&advertised)).set(given["advertised.listeners"]) {
		return // reported under its own key
	}
	bound := make([]string, len(advertised))
	for i, listener := range advertised {
		bound[i] = listener.Name + "://" + joinAddress("", listener.Port)
	}
	given["listeners"] = strings.Join(bound, ",")
}
