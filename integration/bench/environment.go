package main

import (
	"fmt"
	"strings"
)

// checkUntuned refuses the variables that the brokers would inherit, and that
// would take either off its defaults with no trace in the tables.
func checkUntuned(getenv func(string) string) error {
	var set []string
	for _, name := range []string{
		"KAFKA_OPTS", "KAFKA_HEAP_OPTS", "KAFKA_JVM_PERFORMANCE_OPTS",
		"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS",
		"GOGC", "GOMEMLIMIT", "GOMAXPROCS",
	} {
		if getenv(name) != "" {
			set = append(set, name)
		}
	}
	if len(set) == 0 {
		return nil
	}
	return fmt.Errorf("the brokers are measured on their defaults: unset %s", strings.Join(set, ", "))
}
