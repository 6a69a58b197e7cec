package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/term"

	"sazava/internal/cli/client"
)

func (a *app) userCommand() *cobra.Command {
	return parent("user", "List, set and delete SCRAM users", a.userSet(),
		&cobra.Command{Use: "list", Short: "List SCRAM users", Args: cobra.NoArgs, RunE: a.brief(listUsers)},
		&cobra.Command{
			Use: "delete USER...", Short: "Delete users; their ACLs stay", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.complete(userNames),
			RunE: a.brief(func(ctx context.Context, s *session, names []string) error {
				return s.deleteEach(ctx, "user", names, s.deleteUser)
			}),
		})
}

type credential struct {
	User       string `json:"user"`
	Mechanism  string `json:"mechanism"`
	Iterations int32  `json:"iterations"`
}

func listUsers(ctx context.Context, s *session, _ []string) error {
	users, err := s.Users(ctx)
	if err != nil {
		return err
	}
	var credentials []credential
	for _, user := range users {
		for _, info := range user.CredInfos {
			credentials = append(credentials, credential{user.User, info.Mechanism.String(), info.Iterations})
		}
	}
	return list(s, "USER MECHANISM ITERATIONS", credentials, func(c credential) []string { return []string{c.User, c.Mechanism, number(c.Iterations)} })
}

func (s *session) deleteUser(ctx context.Context, name string) error {
	users, err := s.Users(ctx, name)
	if err != nil {
		return err
	}
	if len(users) == 0 {
		return errors.New("there is no such user")
	}
	var remove []kadm.DeleteSCRAM
	for _, info := range users[0].CredInfos {
		remove = append(remove, kadm.DeleteSCRAM{User: name, Mechanism: info.Mechanism})
	}
	return s.AlterUser(ctx, remove, nil)
}

func (a *app) userSet() *cobra.Command {
	command := &cobra.Command{
		Use: "set USER", Aliases: []string{"create"}, Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(userNames),
		Short:   "Create a user, or change its password, which is read from standard input",
		Example: "  sazava user set alice\n  sazava user set alice < password.txt",
	}
	iterations := command.Flags().Int32("iterations", client.DefaultIterations, "how often the password is hashed")
	command.RunE = a.long(func(ctx context.Context, s *session, args []string) error {
		password, err := s.readPassword(ctx)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if password == "" {
			return errors.New("the password is empty, so nothing was changed")
		}
		ctx, cancel := s.limit(ctx)
		defer cancel()
		// Both, so that an old password does not live on under the other.
		if err := s.AlterUser(ctx, nil, []kadm.UpsertSCRAM{
			{User: args[0], Mechanism: kadm.ScramSha256, Iterations: *iterations, Password: password},
			{User: args[0], Mechanism: kadm.ScramSha512, Iterations: *iterations, Password: password},
		}); err != nil {
			return err
		}
		return show(s, map[string]string{"set": args[0]}, func() { s.sayf("Set the password of %s.", args[0]) })
	})
	return command
}

func (s *session) readPassword(ctx context.Context) (string, error) {
	in := client.Interruptible(ctx, s.in)
	if file, ok := s.in.(*os.File); ok && isTerminal(file) {
		before, err := term.MakeRaw(int(file.Fd()))
		if err != nil {
			return "", err
		}
		defer term.Restore(int(file.Fd()), before) //nolint:errcheck // nothing more can be done
		return term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{in, s.err}, "").ReadPassword("New password: ")
	}
	lines := bufio.NewScanner(in)
	lines.Scan()
	return strings.TrimPrefix(lines.Text(), "\ufeff"), errors.Join(lines.Err(), ctx.Err())
}
