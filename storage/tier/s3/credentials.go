package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"sazava/internal/settings"
	"sazava/storage/tier"
)

// credentialsOf looks in the settings, the AWS_* variables, the shared files and, only if asked to, for a role.
func credentialsOf(s settings.S3, region string, transport *http.Transport) *credentials.Credentials {
	if s.AccessKeyID != "" {
		return credentials.NewStaticV4(s.AccessKeyID, s.SecretAccessKey, "")
	}
	sources := &chain{providers: []credentials.Provider{new(credentials.EnvAWS), new(credentials.FileAWSCredentials)}}
	if endpoint, allowed := roleEndpoint(s.CredentialsProvider); allowed {
		direct := transport.Clone()
		direct.DisableKeepAlives = true
		if os.Getenv(webIdentityVariable) == "" {
			direct.Proxy = nil // a proxy would answer with its own machine's role
		}
		sources.providers = append(sources.providers, &credentials.IAM{Client: &http.Client{Transport: direct}, Endpoint: endpoint, Region: region})
	}
	return credentials.New(sources)
}

const webIdentityVariable = "AWS_WEB_IDENTITY_TOKEN_FILE"

// roleEndpoint obeys the variables that the library passes over. An empty endpoint is the usual one.
// A class of Amazon's SDK allows only the roles that it would take itself, and most take none.
func roleEndpoint(provider string) (endpoint string, allowed bool) {
	takes := func(kind string) bool {
		class := provider[strings.LastIndex(provider, ".")+1:]
		return class == "role" || class == "DefaultCredentialsProvider" || strings.Contains(class, kind)
	}
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	switch {
	case isSet(webIdentityVariable):
		return os.Getenv("AWS_ENDPOINT_URL_STS"), takes("WebIdentity")
	case slices.ContainsFunc([]string{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"}, isSet):
		return "", takes("Container")
	}
	return os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), takes("InstanceProfile") && !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true")
}

// A chain says why it found no credentials. The library's own would go on without any.
type chain struct {
	providers []credentials.Provider
	current   credentials.Provider
}

func (c *chain) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	failure := fmt.Errorf("%w: there are no credentials: set rsm.config.storage.aws.access.key.id and .secret.access.key, "+
		"the AWS_* variables, or rsm.config.storage.aws.credentials.provider.class=role", tier.ErrRefused)
	for _, provider := range c.providers {
		value, err := provider.RetrieveWithCredContext(cc)
		if err == nil && value.AccessKeyID != "" {
			c.current = provider
			return value, nil
		}
		if _, isRole := provider.(*credentials.IAM); isRole && err != nil {
			failure = fmt.Errorf("cannot take a role: %w", err)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) { // its text may quote a line of the file
			failure = fmt.Errorf("%w; the shared credentials file has no usable profile", failure)
		}
	}
	c.current = nil
	return credentials.Value{}, failure
}

func (c *chain) Retrieve() (credentials.Value, error) { return c.RetrieveWithCredContext(nil) }

func (c *chain) IsExpired() bool { return c.current == nil || c.current.IsExpired() }
