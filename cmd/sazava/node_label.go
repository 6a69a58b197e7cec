package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
)

const (
	nodeTimeout  = 30 * time.Second
	nodeBytesMax = 4 << 20
)

// nodeLabelCommand serves the Helm chart, whose pods cannot otherwise learn their zone.
func nodeLabelCommand() *cobra.Command {
	command := &cobra.Command{Use: "node-label NODE LABEL", Short: "Print a label of a Kubernetes node, from inside a pod", Args: cobra.ExactArgs(2), Hidden: true}
	account := command.Flags().String("account", "/var/run/secrets/kubernetes.io/serviceaccount", "the `folder` with the pod's token and ca.crt")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(command.Context(), nodeTimeout)
		defer cancel()
		labels, err := nodeLabels(ctx, *account, args[0])
		if err != nil {
			return fmt.Errorf("reading the node %q from Kubernetes: %w", args[0], err)
		} else if labels[args[1]] == "" {
			return fmt.Errorf("the node %q has no label %q to take the rack from", args[0], args[1])
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), labels[args[1]])
		return err
	}
	return command
}

func nodeLabels(ctx context.Context, account, node string) (map[string]string, error) {
	token, tokenErr := os.ReadFile(filepath.Join(account, "token"))
	authority, authorityErr := os.ReadFile(filepath.Join(account, "ca.crt"))
	server := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+server+"/api/v1/nodes/"+url.PathEscape(node), nil)
	if err := errors.Join(tokenErr, authorityErr, err); err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	var found struct {
		Metadata struct{ Labels map[string]string }
	}
	err = json.NewDecoder(io.LimitReader(response.Body, nodeBytesMax)).Decode(&found)
	return found.Metadata.Labels, err
}
