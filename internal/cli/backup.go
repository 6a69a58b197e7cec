package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"sazava/controller/backup"
	"sazava/internal/extension"
)

// metadataCommand gets its restore from cmd/sazava, since that is no client's work.
func (a *app) metadataCommand() *cobra.Command {
	return parent("metadata", "Back up and restore topics, settings, ACLs, quotas and users",
		&cobra.Command{Use: "backup FILE", Short: "Save the metadata of a running cluster", Args: cobra.ExactArgs(1), RunE: a.brief(backUp)})
}

func backUp(ctx context.Context, s *session, args []string) error {
	answer, err := extension.Ask(ctx, s, extension.Question{Backup: true})
	if err != nil {
		return err
	}
	taken, err := backup.Decode(answer.Backup)
	if err != nil {
		return fmt.Errorf("what the broker sent: %w", err)
	}
	if args[0] == "-" {
		_, err := s.out.Write(answer.Backup)
		return err
	}
	if err := writePrivately(args[0], answer.Backup); err != nil {
		return err
	}
	summary := struct {
		File    string `json:"file"`
		Cluster string `json:"cluster"`
		Keys    int    `json:"keys"`
	}{args[0], taken.ClusterID, len(taken.Keys)}
	return show(s, summary, func() {
		s.sayf("Saved the metadata of cluster %s in %s. It holds the users' keys: keep it private.", taken.ClusterID, args[0])
	})
}

// writePrivately leaves an earlier file of that name whole until the new one is, and lets only its owner read it.
func writePrivately(path string, content []byte) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, content, 0o600) // such as /dev/stdout
	}
	staged, err := os.CreateTemp(filepath.Dir(path), ".sazava-*")
	if err != nil {
		return fmt.Errorf("writing %q: %w", path, errors.Unwrap(err))
	}
	_, err = staged.Write(content)
	if err = errors.Join(err, staged.Sync(), staged.Close()); err == nil {
		err = os.Rename(staged.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(staged.Name()))
	}
	return nil
}
