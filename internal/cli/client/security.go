package client

import "github.com/twmb/franz-go/pkg/kgo"

func (p Properties) securityOptions() ([]kgo.Opt, error) {
	_, err := choose(p, "security.protocol", "PLAINTEXT", map[string]bool{"PLAINTEXT": true})
	return nil, err
}
