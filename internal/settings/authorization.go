package settings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const standardAuthorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

func (s *Server) authorizationRows() []setting {
	return []setting{
		row("authorizer.class.name", unset, authorizerClass(&s.Authorizer),
			"Turns [ACLs](../operate/authorization.md) on. The older `kafka.security.authorizer.AclAuthorizer` and `kafka.security.auth.SimpleAclAuthorizer` mean the same."),
		row("super.users", unset, principals(&s.SuperUsers), "Those whom no ACL binds. List the brokers' own principals here."),
		row("allow.everyone.if.no.acl.found", "false", boolean(&s.AllowEveryoneIfNoACLFound), "Opens each resource that no ACL covers to everyone."),
		row("quota.window.num", "11", clamped(between(&s.QuotaWindowNum, 1, 3600), 1, 3600),
			"A client may save up its [quota](../operate/authorization.md#quotas) for this many windows, less one."),
		row("quota.window.size.seconds", "1", clamped(whole(&s.QuotaWindowSize, kmsg.ConfigTypeInt, 1, 3600, inUnits(time.Second)), 1, 3600), "The length of such a window."),
	}
}

func authorizerClass(enabled *bool) value {
	return parsed(enabled, kmsg.ConfigTypeString, "empty or "+standardAuthorizer+", since Sazava cannot load Java classes", func(text string) (bool, bool) {
		known := text == standardAuthorizer || text == "kafka.security.authorizer.AclAuthorizer" || text == "kafka.security.auth.SimpleAclAuthorizer"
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
		return all, true
	})
}

// checkACLs lets super.users be anything while no authorizer reads it.
func (s *Server) checkACLs() error {
	if i := slices.IndexFunc(s.SuperUsers, func(principal string) bool { return !strings.Contains(principal, ":") }); i >= 0 && s.Authorizer {
		return fmt.Errorf("super.users has %.200q, but must be principals separated by semicolons, as in User:admin;User:broker", s.SuperUsers[i])
	}
	return nil
}

// aclWarnings speak up where the settings expect ACLs to hold, and none does.
func (s *Server) aclWarnings() []string {
	const remedy = ", but there is no authorizer and so everyone may do everything: set authorizer.class.name to " + standardAuthorizer
	switch {
	case s.Authorizer:
	case len(s.SuperUsers) > 0:
		return []string{"super.users is set" + remedy}
	case s.IsSet("allow.everyone.if.no.acl.found") && !s.AllowEveryoneIfNoACLFound:
		return []string{"allow.everyone.if.no.acl.found is false" + remedy}
	}
	return nil
}
