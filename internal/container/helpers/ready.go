package helpers

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
	"sazava/internal/discovery"
	"sazava/internal/settings"
)

// tryTimeout bounds one question, so that a server that was stuck is asked again.
const tryTimeout = 10 * time.Second

// takeEitherSpelling is for the flags that cub spells with underscores, and ub with dashes.
func (r *run) takeEitherSpelling() {
	r.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		name = strings.ReplaceAll(name, "_", "-")
		return pflag.NormalizedName(cmp.Or(map[string]string{"bootstrap-broker-list": "bootstrap-servers", "security": "security-protocol"}[name], name))
	})
}

func kafkaReady(ctx context.Context, r *run) error {
	r.takeEitherSpelling()
	servers := r.StringP("bootstrap-servers", "b", "", "the brokers to ask, as `host:port,...`")
	zooKeeper := r.StringP("zookeeper-connect", "z", "", "the ZooKeeper in which to find them")
	file := r.StringP("config", "c", "", "a `file` of client properties")
	r.StringP("security-protocol", "s", "", "no effect: the file says")
	if err := r.expect("BROKERS", "TIMEOUT"); err != nil {
		return err
	}
	want, err := strconv.Atoi(r.Arg(0))
	if err != nil {
		return fmt.Errorf("%q is not a number of brokers", r.Arg(0))
	}
	p := client.Properties{client.JAASFile: settings.JAASFileIn(r.environ)}
	if err := p.Read(*file); err != nil {
		return err
	}
	if p["bootstrap.servers"] = cmp.Or(*servers, p["bootstrap.servers"]); p["bootstrap.servers"]+*zooKeeper == "" {
		return errors.New("name the brokers with -b")
	}
	return await(ctx, r.Arg(1), func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, tryTimeout)
		defer cancel()
		if *zooKeeper != "" {
			found, err := discovery.Brokers(ctx, settings.ParseZooKeeper(*zooKeeper))
			if len(found) == 0 {
				return cmp.Or(err, errors.New("no broker with a PLAINTEXT listener has registered"))
			}
			p["bootstrap.servers"] = strings.Join(found, ",")
		}
		return hasBrokers(ctx, p, want)
	})
}

// hasBrokers asks the server that it is given, since what a broker advertises may not route from here.
func hasBrokers(ctx context.Context, p client.Properties, want int) error {
	c, err := client.Connect(ctx, p)
	if err != nil {
		return err
	}
	defer c.Close()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // none, where nil is all
	for _, seed := range c.SeedBrokers() {
		var cluster *kmsg.MetadataResponse
		if cluster, err = request.RequestWith(ctx, seed); err != nil {
			continue
		} else if len(cluster.Brokers) >= want {
			return nil
		}
		return fmt.Errorf("%d of %d brokers are there", len(cluster.Brokers), want)
	}
	return err
}

func zooKeeperReady(ctx context.Context, r *run) error {
	if err := r.expect("HOST:PORT,...", "TIMEOUT"); err != nil {
		return err
	}
	return await(ctx, r.Arg(1), func(ctx context.Context) error {
		err := errors.New("no server is named")
		for _, server := range settings.ParseZooKeeper(r.Arg(0)).Servers {
			if err = dial(ctx, server); err == nil {
				break
			}
		}
		return err
	})
}

func portReady(ctx context.Context, r *run) error {
	if err := r.expect("HOST", "PORT", "TIMEOUT"); err != nil {
		return err
	}
	return await(ctx, r.Arg(2), func(ctx context.Context) error { return dial(ctx, net.JoinHostPort(r.Arg(0), r.Arg(1))) })
}

func urlReady(ctx context.Context, r *run) error {
	if err := r.expect("URL", "TIMEOUT"); err != nil {
		return err
	}
	location, err := url.Parse(r.Arg(0))
	if err != nil {
		return errors.New("the first argument is not a URL")
	}
	return awaitPage(ctx, r.Arg(1), location, false)
}

// serviceReady waits for a page of one of Confluent's other services.
func serviceReady(page string) helper {
	return func(ctx context.Context, r *run) error {
		r.takeEitherSpelling()
		secure := r.Bool("secure", false, "use HTTPS")
		anyCertificate := r.Bool("ignore-cert", false, "take any certificate")
		user, password := r.String("username", "", "the `name` to log in with"), r.String("password", "", "its `password`")
		if err := r.expect("HOST", "PORT", "TIMEOUT"); err != nil {
			return err
		}
		location := &url.URL{Scheme: "http", Host: net.JoinHostPort(r.Arg(0), r.Arg(1)), Path: page}
		if *secure {
			location.Scheme = "https"
		}
		if *user != "" {
			location.User = url.UserPassword(*user, *password)
		}
		return awaitPage(ctx, r.Arg(2), location, *anyCertificate)
	}
}

func awaitPage(ctx context.Context, timeout string, location *url.URL, anyCertificate bool) error {
	browser := http.Client{Timeout: tryTimeout, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: anyCertificate}}}
	return await(ctx, timeout, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
		if err != nil {
			return err
		}
		response, err := browser.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode/100 != 2 {
			return fmt.Errorf("%s answers with %d", location.Redacted(), response.StatusCode)
		}
		return nil
	})
}
