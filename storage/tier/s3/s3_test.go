package s3

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sazava/internal/settings"
	"sazava/storage/tier"
	"sazava/storage/tier/s3/s3test"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, overrides map[string]string) (*Bucket, *s3test.Store) {
	store := new(s3test.Store)
	server := httptest.NewServer(store)
	t.Cleanup(server.Close)
	given := s3test.Settings(server.URL)
	maps.Copy(given, overrides)
	s, _, err := settings.FromMap(given)
	check(t, err)
	bucket, err := Open(s.Tier.S3, s3test.DialLoopback)
	check(t, err)
	t.Cleanup(bucket.Close)
	return bucket, store
}

func put(ctx context.Context, b *Bucket, key, content string) error {
	sum := md5.Sum([]byte(content))
	return b.Put(ctx, key, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))), sum[:])
}

func TestAStoreThatHangsIsAnError(t *testing.T) {
	t.Parallel()
	b, store := open(t, map[string]string{"rsm.config.storage.s3.api.call.attempt.timeout": "30"})
	store.Obey(func(string, string) s3test.Fault { return s3test.Hang })
	if err := put(t.Context(), b, "a", "text"); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
}

func TestAThrottledWriteIsTriedAgainWithAllItsBytes(t *testing.T) {
	t.Parallel()
	b, store := open(t, nil)
	var requests atomic.Int32
	store.Obey(func(string, string) s3test.Fault {
		return []s3test.Fault{s3test.Throttle, s3test.Fail, s3test.None}[requests.Add(1)-1]
	})
	if check(t, put(t.Context(), b, "a", "text")); string(store.Object("a")) != "text" {
		t.Fatalf("the store has %q", store.Object("a"))
	}
}

func TestAListingThatIsCutShortEndsInAnError(t *testing.T) {
	t.Parallel()
	for _, cut := range []string{"cancelled", "broken off"} {
		b, store := open(t, nil)
		for i := range 250 {
			store.SetObject(fmt.Sprintf("f/%03d", i), []byte{})
		}
		ctx, cancel := context.WithCancel(t.Context())
		var last error
		for _, last = range b.List(ctx, "f/", "f/009") {
			if cut == "cancelled" {
				cancel()
			} else {
				store.Obey(func(string, string) s3test.Fault { return s3test.BreakOff })
			}
		}
		if cancel(); last == nil {
			t.Errorf("a listing that was %s passes for a whole one", cut)
		}
	}
}

func TestMissingAndShortObjectsAreToldApart(t *testing.T) {
	t.Parallel()
	b, store := open(t, nil)
	store.SetObject("a", []byte("text"))
	for _, test := range []struct {
		key      string
		position int64
		want     error
	}{{"b", 0, tier.ErrMissing}, {"a", 2, tier.ErrDamaged}, {"a", 9, tier.ErrDamaged}} {
		if _, err := b.Get(t.Context(), test.key, test.position, 4); !errors.Is(err, test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestWhereCredentialsComeFrom(t *testing.T) {
	var asked atomic.Int32
	role := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		expiry := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
		switch {
		case r.Method == http.MethodPost:
			fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>`+
				`<AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey><Expiration>%s</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, s3test.AccessKey, expiry)
		case r.Method == http.MethodPut || strings.HasSuffix(r.URL.Path, "/"):
			fmt.Fprint(w, "name")
		default:
			fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":"s","Token":"t","Expiration":%q}`, s3test.AccessKey, expiry)
		}
	}))
	defer role.Close()
	home := t.TempDir()
	file := filepath.Join(home, "saved")
	check(t, os.WriteFile(file, []byte("\ufeff[default]\r\naws_access_key_id = "+s3test.AccessKey+"\r\naws_secret_access_key = s"), 0o600))
	for name, test := range map[string]struct {
		provider    string
		environ     []string
		works, asks bool
	}{
		"variables":           {"role", []string{"AWS_ACCESS_KEY_ID", s3test.AccessKey, "AWS_SECRET_ACCESS_KEY", "s"}, true, false},
		"the shared file":     {"role", []string{"AWS_SHARED_CREDENTIALS_FILE", file}, true, false},
		"an instance's role":  {"software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider", nil, true, true},
		"a container's role":  {"role", []string{"AWS_CONTAINER_CREDENTIALS_FULL_URI", role.URL + "/container"}, true, true},
		"a web identity":      {"role", []string{"AWS_WEB_IDENTITY_TOKEN_FILE", file, "AWS_ROLE_ARN", "arn", "AWS_ENDPOINT_URL_STS", role.URL}, true, true},
		"no role unasked":     {"", nil, false, false},
		"a class for keys":    {"software.amazon.awssdk.auth.credentials.EnvironmentVariableCredentialsProvider", nil, false, false},
		"a class for a pod":   {"software.amazon.awssdk.auth.credentials.WebIdentityTokenFileCredentialsProvider", nil, false, false},
		"an instance's class": {"software.amazon.awssdk.auth.credentials.InstanceProfileCredentialsProvider", nil, true, true},
		"metadata disabled":   {"role", []string{"AWS_EC2_METADATA_DISABLED", "true"}, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range os.Environ() {
				if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
					t.Setenv(name, "")
				}
			}
			for pair := range slices.Chunk(append([]string{"HOME", home, "AWS_EC2_METADATA_SERVICE_ENDPOINT", role.URL}, test.environ...), 2) {
				t.Setenv(pair[0], pair[1])
			}
			asked.Store(0)
			b, _ := open(t, map[string]string{
				"rsm.config.storage.aws.access.key.id": "", "rsm.config.storage.aws.secret.access.key": "", "rsm.config.storage.aws.credentials.provider.class": test.provider,
			})
			err := put(t.Context(), b, "a", "text")
			if test.works != (err == nil) || !test.works && !errors.Is(err, tier.ErrRefused) || test.asks != (asked.Load() > 0) {
				t.Fatalf("got %v, after %d requests for a role", err, asked.Load())
			}
		})
	}
}

func TestAServerThatIsNoS3RefusesAWrite(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	b, _ := open(t, map[string]string{"rsm.config.storage.s3.endpoint.url": server.URL})
	if err := put(t.Context(), b, "a", "text"); !errors.Is(err, tier.ErrRefused) {
		t.Fatalf("got %v", err)
	}
}
