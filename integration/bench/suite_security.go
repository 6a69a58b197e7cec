package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security/certtest"
)

const aclCost = "what the ACLs cost, %"

// A secureListener takes the connections of the rate loads, while the plain one sets them up.
type secureListener struct {
	address string
	config  *tls.Config
}

func (s *subject) dialForLoad(ctx context.Context, address string) (*conn, error) {
	if s.secure == nil {
		return dial(ctx, address)
	}
	c, err := dial(ctx, s.secure.address)
	if err != nil {
		return nil, err
	}
	encrypted := tls.Client(c.Conn, s.secure.config)
	c.Conn, c.in = encrypted, bufio.NewReader(encrypted)
	return c, encrypted.HandshakeContext(ctx)
}

func overTLS(ctx context.Context, s *subject) error {
	node, authority := s.cluster.Nodes[0], certtest.NewAuthority()
	address, err := s.cluster.Reserve()
	if err != nil {
		return err
	}
	stores, err := authority.Issue("broker").Settings(node.Dir, certtest.PKCS12)
	if err != nil {
		return err
	}
	settings := []string{
		"listeners=" + node.Setting("listeners") + ",SSL://" + address,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL",
	}
	for key, value := range stores {
		settings = append(settings, key+"="+value)
	}
	if err := s.restartWith(ctx, settings...); err != nil {
		return err
	}
	s.secure = &secureListener{address, authority.ClientTLS()}
	s.secure.config.ServerName = "localhost"
	loads := []load{produceLoad("16k", shape{records: 16, valueBytes: 1000}), produceLoad("1m", largeShape()), fetchLoad(largeShape())}
	return s.runRounds(ctx, s.wanted(loads), time.Minute)
}

// underACLs turns the authorizer on and off many times, since the machine's pace drifts by more than is measured.
func underACLs(ctx context.Context, s *subject) error {
	const turns, measure = 9, "single, requests a broker CPU-second"
	guarded := []string{"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found=true"}
	open := []string{"authorizer.class.name=", "allow.everyone.if.no.acl.found="}
	if err := s.restartWith(ctx, guarded...); err != nil {
		return err
	}
	if err := createACLs(ctx, s.addresses()[0]); err != nil {
		return err
	}
	for range turns {
		for _, settings := range [][]string{open, guarded} {
			if err := s.restartWith(ctx, settings...); err != nil {
				return err
			}
			if err := produceLoads()[0].run(ctx, s); err != nil {
				return err
			}
		}
	}
	var without, with []float64
	for i, rates := 0, s.values[measure]; i < len(rates); i += 2 {
		without, with = append(without, rates[i]), append(with, rates[i+1])
	}
	s.samples = samples{product: s.name}
	s.record(measure+", no authorizer", median(without))
	s.record(measure+", 10,000 ACLs", median(with))
	s.record(aclCost, 100*(1-median(with)/median(without)))
	return nil
}

// createACLs makes one that admits the loads, 99 about other users of their topics, and the rest about other topics.
func createACLs(ctx context.Context, broker string) error {
	req := &kmsg.CreateACLsRequest{Version: 3}
	for i := range 10_000 {
		acl := kmsg.CreateACLsRequestCreation{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: "bench-", ResourcePatternType: kmsg.ACLResourcePatternTypePrefixed,
			Principal: fmt.Sprint("User:user-", i), Host: "*", Operation: kmsg.ACLOperationAll, PermissionType: kmsg.ACLPermissionTypeAllow,
		}
		if i == 0 {
			acl.Principal = "User:ANONYMOUS"
		} else if i >= 100 {
			acl.ResourceName = fmt.Sprint("other-", i)
		}
		req.Creations = append(req.Creations, acl)
	}
	resp, err := ask(ctx, broker, req.RequestWith)
	for i := 0; err == nil && i < len(resp.Results); i++ {
		err = kerr.ErrorForCode(resp.Results[i].ErrorCode)
	}
	return err
}
