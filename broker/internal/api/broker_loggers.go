package api

import (
	"cmp"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/settings"
)

// rootLogger is the one logger that a broker has. Its level is the broker's log.level.
const rootLogger = "root"

// asLogLevel turns an alteration of a broker's loggers into one of its settings.
func asLogLevel(a alteration) (alteration, error) {
	if a.replace {
		return a, kafkaerr.New(kerr.InvalidRequest, "loggers are changed with IncrementalAlterConfigs")
	}
	level := alteration{configTarget: configTarget{kmsg.ConfigResourceTypeBroker, cmp.Or(a.name, "-1")}}
	for _, change := range a.changes {
		if change.Key != rootLogger {
			return a, kafkaerr.New(kerr.InvalidConfig, "there is no logger %.200q; the only one is %s", change.Key, rootLogger)
		}
		change.Key = "log.level"
		switch name := strings.ToUpper(textOf(change.Value)); name {
		case "FATAL":
			change.Value = new("error")
		case "ERROR", "WARN", "INFO", "DEBUG", "TRACE", "":
		default:
			return a, kafkaerr.New(kerr.InvalidConfig, "%.200q is not a log level: use ERROR, WARN, INFO, DEBUG or TRACE", name)
		}
		level.changes = append(level.changes, change)
	}
	return level, nil
}

func (s *Server) describeLoggers(name string) ([]settings.Entry, error) {
	if _, err := s.configResource(configTarget{kmsg.ConfigResourceTypeBroker, cmp.Or(name, "-1")}); err != nil {
		return nil, err
	}
	level := strings.ToUpper(s.Settings().LogLevel.String())
	return []settings.Entry{{Name: rootLogger, Value: &level, Source: kmsg.ConfigSourceDynamicBrokerLoggerConfig}}, nil
}
