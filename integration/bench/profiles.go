package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// profileSeconds covers most of one round of a rate load.
const profileSeconds = 2

// openHTTP gives each node its HTTP port, as sazava serve does, so that keeping metrics is part of what is measured.
func (s *subject) openHTTP() error {
	for _, node := range s.cluster.Nodes {
		address, err := s.cluster.Reserve()
		if err == nil {
			err = node.Set("http.listener="+address, fmt.Sprint("http.pprof.enable=", s.profiles != ""))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// profiled runs a load, and saves the first node's profiles of it if they are wanted.
func (s *subject) profiled(ctx context.Context, l load) error {
	if s.profiles == "" {
		return l.run(ctx, s)
	}
	var group errgroup.Group
	for _, kind := range []string{"profile", "mutex", "block"} {
		url := fmt.Sprintf("http://%s/debug/pprof/%s?seconds=%d", s.cluster.Nodes[0].Setting("http.listener"), kind, profileSeconds)
		file := filepath.Join(s.profiles, fmt.Sprintf("%d-%s.%s", len(s.cluster.Nodes), l.name, kind))
		group.Go(func() error { return download(ctx, url, file) })
	}
	return errors.Join(l.run(ctx, s), group.Wait())
}

func download(ctx context.Context, url, file string) error {
	body, err := get(ctx, url)
	if err != nil {
		return err
	}
	return os.WriteFile(file, body, 0o644)
}

func get(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("%s: %s", url, resp.Status), err)
	}
	return body, nil
}
