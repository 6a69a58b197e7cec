// Package s3 is a tier.Bucket on Amazon S3, or on a store that speaks its protocol.
//
// # Invariants
//
//   - An object goes up in one PUT with its MD5, so a failure leaves no parts behind.
//   - A connection on which no byte moves for the timeout is closed, so no call hangs.
//   - No address but the store's is dialled, unless the settings ask for a role.
//   - No error holds a secret.
package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"sazava/internal/settings"
	"sazava/storage/tier"
)

const (
	// attemptsMax is low because the tier tries again by itself, and says meanwhile that it fails.
	attemptsMax = 3
	// deletionsMax are under way at once. Not every store can delete many objects in one request.
	deletionsMax = 8
	idleMax      = 32
)

// A Dialer opens the connections to the store and to the source of a role.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// A Bucket is safe for concurrent use.
type Bucket struct {
	core      *minio.Core
	name      string
	transport *http.Transport
}

// Open makes no request.
func Open(s settings.S3, dial Dialer) (*Bucket, error) {
	endpoint, err := url.Parse(cmp.Or(s.Endpoint, "https://s3.amazonaws.com"))
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: idleMax, IdleConnTimeout: s.Timeout / 2, DisableCompression: true,
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: !s.CheckCertificate},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, s.Timeout)
			defer cancel()
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, s.Timeout}, nil
		},
	}
	options := minio.Options{
		Secure: endpoint.Scheme == "https", Transport: transport, MaxRetries: attemptsMax,
		Region: cmp.Or(s.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1"),
	}
	options.Creds = credentialsOf(s, options.Region, transport)
	if s.PathStyle {
		options.BucketLookup = minio.BucketLookupPath
	}
	core, err := minio.NewCore(endpoint.Host, &options)
	if err != nil {
		return nil, fmt.Errorf("rsm.config.storage.s3.endpoint.url: %w", err)
	}
	return &Bucket{core, s.Bucket, transport}, nil
}

// Close ends the idle connections.
func (b *Bucket) Close() { b.transport.CloseIdleConnections() }

// A watchedConn moves the deadline of both directions with every call, since a reply is awaited all through an upload.
type watchedConn struct {
	net.Conn
	timeout time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // the read reports a closed connection
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // the write reports a closed connection
	return c.Conn.Write(p)
}

func (b *Bucket) explain(verb, key string, err error) error {
	if err == nil {
		return nil
	}
	answer := minio.ToErrorResponse(err)
	switch status := answer.StatusCode; {
	case answer.Code == minio.NoSuchKey && verb == "write": // the library's name for any 404 that is not S3's
		err = fmt.Errorf("%w: it answers 404, so it may be no S3 endpoint", tier.ErrRefused)
	case answer.Code == minio.NoSuchKey:
		err = tier.ErrMissing
	case status == http.StatusRequestedRangeNotSatisfiable:
		err = fmt.Errorf("%w: it is too short", tier.ErrDamaged)
	case status >= 300 && status < 500 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout:
		err = fmt.Errorf("%w: %.100s: %.300s", tier.ErrRefused, answer.Code, answer.Message)
	case status != 0:
		err = fmt.Errorf("%.100s: %.300s", answer.Code, answer.Message)
	}
	return fmt.Errorf("%s %q in bucket %q at %s: %w", verb, key, b.name, b.core.EndpointURL().Host, err)
}

// Put implements tier.Bucket.
func (b *Bucket) Put(ctx context.Context, key string, body *io.SectionReader, md5 []byte) error {
	_, err := b.core.PutObject(ctx, b.name, key, body, body.Size(), base64.StdEncoding.EncodeToString(md5), "", minio.PutObjectOptions{DisableContentSha256: true})
	return b.explain("write", key, err)
}

// Get implements tier.Bucket.
func (b *Bucket) Get(ctx context.Context, key string, position, size int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	if size > 0 {
		if err := options.SetRange(position, position+size-1); err != nil {
			return nil, err
		}
	}
	body, info, _, err := b.core.GetObject(ctx, b.name, key, options)
	if err == nil && size > 0 && info.Size >= 0 && info.Size != size {
		_ = body.Close() // nothing was read
		err = fmt.Errorf("%w: it has %d bytes at position %d, not %d", tier.ErrDamaged, info.Size, position, size)
	}
	return body, b.explain("read", key, err)
}

// List implements tier.Bucket.
func (b *Bucket) List(ctx context.Context, prefix, after string) iter.Seq2[tier.Object, error] {
	return b.list(ctx, minio.ListObjectsOptions{Prefix: prefix, StartAfter: after, Recursive: true})
}

func (b *Bucket) list(ctx context.Context, options minio.ListObjectsOptions) iter.Seq2[tier.Object, error] {
	return func(yield func(tier.Object, error) bool) {
		for info := range b.core.ListObjectsIter(ctx, b.name, options) {
			if !yield(tier.Object{Key: info.Key, Size: info.Size}, b.explain("list", options.Prefix, info.Err)) || info.Err != nil {
				return
			}
		}
		// The library ends a listing that is cancelled as if it were complete.
		if err := ctx.Err(); err != nil {
			yield(tier.Object{}, b.explain("list", options.Prefix, err))
		}
	}
}

// Folders implements tier.Bucket.
func (b *Bucket) Folders(ctx context.Context, prefix string) (folders []string, err error) {
	for object, err := range b.list(ctx, minio.ListObjectsOptions{Prefix: prefix}) {
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(object.Key, "/") {
			folders = append(folders, object.Key)
		}
	}
	return folders, nil
}

// Copy implements tier.Bucket.
func (b *Bucket) Copy(ctx context.Context, from, to string) error {
	_, err := b.core.CopyObject(ctx, b.name, from, b.name, to, nil, minio.CopySrcOptions{}, minio.PutObjectOptions{})
	return b.explain("copy", from, err)
}

// Delete implements tier.Bucket.
func (b *Bucket) Delete(ctx context.Context, keys []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(deletionsMax)
	for _, key := range keys {
		group.Go(func() error {
			err := b.core.RemoveObject(ctx, b.name, key, minio.RemoveObjectOptions{})
			if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
				return nil
			}
			return b.explain("delete", key, err)
		})
	}
	return group.Wait()
}
