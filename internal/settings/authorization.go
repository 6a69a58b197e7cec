package settings

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const standardAuthorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

func (s *Server) authorizationRows() []setting {
	return []setting{
		row("authorizer.class.name", unset, authorizerClass(&s.Authorizer),
			"Turns [ACLs](../operate/authorization.md) on. The older `kafka.security.authorizer.AclAuthorizer` means the same."),
		row("super.users", unset, principals(&s.SuperUsers), "Those whom no ACL binds. List the brokers' own principals here."),
		row("allow.everyone.if.no.acl.found", "false", boolean(&s.AllowEveryoneIfNoACLFound), "Opens each resource that no ACL covers to everyone."),
		row("quota.window.num", "11", between(&s.QuotaWindowNum, 1, 3600),
			"A client may save up its [quota](../operate/authorization.md#quotas) for this many windows, less one."),
		row("quota.window.size.seconds", "1", whole(&s.QuotaWindowSize, kmsg.ConfigTypeInt, 1, 3600, inUnits(time.Second)), "The length of such a window."),
	}
}

func authorizerClass(enabled *bool) value {
	return parsed(enabled, kmsg.ConfigTypeString, "empty or "+standardAuthorizer+", since Sazava cannot load Java classes", func(text string) (bool, bool) {
		known := text == standardAuthorizer || text == "kafka.security.authorizer.AclAuthorizer"
		return known, known || text == ""
	})
}

// principals are separated by semicolons, since a certificate's name has commas.
func principals(field *[]string) value {
	return parsed(field, kmsg.ConfigTypeString, "principals separated by semicolons, as in User:admin;User:broker", func(text string) ([]string, bool) {
		var all []string
		for item := range strings.SplitSeq(text, ";") {
			if item = strings.TrimSpace(item); item != "" {
				all = append(all, item)
			}
		}
		return all, !slices.ContainsFunc(all, func(principal string) bool { return !strings.Contains(principal, ":") })
	})
}

// checkACLs refuses to serve everyone where the settings expect ACLs to hold.
func (s *Server) checkACLs() error {
	const remedy = ", but there is no authorizer and so everyone may do everything: set authorizer.class.name to " + standardAuthorizer
	switch {
	case s.Authorizer:
		return nil
	case len(s.SuperUsers) > 0:
		return errors.New("super.users is set" + remedy)
	case s.IsSet("allow.everyone.if.no.acl.found") && !s.AllowEveryoneIfNoACLFound:
		return errors.New("allow.everyone.if.no.acl.found is false" + remedy)
	}
	return nil
}
