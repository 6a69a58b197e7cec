package container

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A ZooKeeperCall is a command line of one of Kafka's tools that names a ZooKeeper, and no broker.
type ZooKeeperCall struct {
	Connect string
	// Args are the others.
	Args []string
}

// FindZooKeeperCall reports false for any other command line.
func FindZooKeeperCall(args []string) (call ZooKeeperCall, found bool) {
	if _, _, namesBroker := TakeFlag(args, "bootstrap-server"); namesBroker {
		return call, false
	}
	if call.Connect, call.Args, found = TakeFlag(args, "zookeeper"); !found {
		call.Connect, call.Args, _ = TakeFlag(args, "authorizer-properties")
		call.Connect, found = strings.CutPrefix(call.Connect, "zookeeper.connect=")
	}
	for _, idle := range []string{"authorizer", "zk-tls-config-file"} {
		_, call.Args, _ = TakeFlag(call.Args, idle)
	}
	return call, found && call.Connect != ""
}

// TakeFlag returns a flag's value, and the command line without it.
func TakeFlag(args []string, name string) (text string, others []string, found bool) {
	for i, arg := range args {
		flag, text, joined := strings.Cut(arg, "=")
		switch {
		case flag != "--"+name && flag != "-"+name:
		case joined:
			return text, slices.Concat(args[:i], args[i+1:]), true
		case i+1 < len(args):
			return args[i+1], slices.Concat(args[:i], args[i+2:]), true
		}
	}
	return "", args, false
}

// ScramUser returns the user to whom the call gives passwords, or "".
func (c ZooKeeperCall) ScramUser() string {
	added, _, _ := TakeFlag(c.Args, "add-config")
	kind, _, _ := TakeFlag(c.Args, "entity-type")
	if !strings.HasPrefix(added, "SCRAM-") {
		return ""
	}
	flag := "user"
	if kind == "users" {
		flag = "entity-name"
	}
	name, _, _ := TakeFlag(c.Args, flag)
	return name
}

// AddUserAtStart leaves the ScramUser for a broker that has yet to start in dirs.
func (c ZooKeeperCall) AddUserAtStart(dirs Dirs) error {
	added, _, _ := TakeFlag(c.Args, "add-config")
	credential := regexp.MustCompile(`[\w-]+=\[[^\]]*\]`)
	if strings.Trim(credential.ReplaceAllString(added, ""), ", ") != "" {
		return errors.New("before the broker starts, --add-config takes only passwords, as in SCRAM-SHA-256=[password=secret]")
	}
	users, err := parseUsers(c.ScramUser(), credential.FindAllString(added, -1)...)
	if err != nil {
		return err
	}
	return dirs.addToFormat("", users)
}

// IsForBroker reports whether a container has a broker's variables, whatever it runs at the moment.
func IsForBroker(environ []string) bool {
	sign := regexp.MustCompile(`^(KAFKA_(CFG_)?((ADVERTISED_)?(LISTENERS|HOST_NAME)|PROCESS_ROLES)|HOSTNAME_COMMAND|ALLOW_PLAINTEXT_LISTENER)=.`)
	return slices.ContainsFunc(environ, sign.MatchString)
}
