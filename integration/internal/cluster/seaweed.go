package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"sazava/internal/wake"
	"sazava/storage/tier/s3/s3test"
)

// A Seaweed is SeaweedFS as an S3 server on loopback, with the bucket and the key of package s3test.
type Seaweed struct {
	Process
	// Settings give a broker this store.
	Settings []string
	Client   *minio.Client

	// home holds its folder and its ports.
	home *Cluster
}

// StartSeaweed needs the program weed, and returns once the bucket exists.
func StartSeaweed(ctx context.Context) (_ *Seaweed, err error) {
	weed, err := exec.LookPath("weed")
	if err != nil {
		return nil, fmt.Errorf("SeaweedFS is needed, which is conda-forge's seaweedfs: %w", err)
	}
	dir, err := os.MkdirTemp("", "sazava-seaweed-")
	if err != nil {
		return nil, err
	}
	s := &Seaweed{home: &Cluster{dir: dir}}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("%w\n%s", err, s.Log()), s.Close())
		}
	}()
	s.Dir, s.Env = dir, []string{"AWS_ACCESS_KEY_ID=" + s3test.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3test.SecretKey}
	s.command = []string{
		weed, "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=64",
		"-volume.preStopSeconds=0", "-s3", "-s3.port.iceberg=0", "-filer.localSocket=" + filepath.Join(dir, "f"), "-s3.localSocket=" + filepath.Join(dir, "s"),
	}
	var address string
	for _, flag := range []string{"master.port.grpc", "master.port", "volume.port.grpc", "volume.port", "filer.port.grpc", "filer.port", "s3.port.grpc", "s3.port"} {
		if address, err = s.home.Reserve(); err != nil {
			return nil, err
		}
		_, port, _ := net.SplitHostPort(address) // Reserve made it
		s.command = append(s.command, "-"+flag+"="+port)
	}
	s.Settings = StoreSettings("http://" + address)
	s.Client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(s3test.AccessKey, s3test.SecretKey, ""), Region: "us-east-1", MaxRetries: 1})
	if err == nil {
		err = s.Start()
	}
	for err == nil && s.Client.MakeBucket(ctx, s3test.Bucket, minio.MakeBucketOptions{}) != nil {
		if err = wake.Sleep(ctx, 100*time.Millisecond); !s.Running() {
			err = errors.New("SeaweedFS has ended")
		}
	}
	return s, err
}

// StoreSettings gives a broker the store at a URL, which has the bucket and the key of package s3test.
func StoreSettings(url string) (settings []string) {
	for key, value := range s3test.Settings(url) {
		settings = append(settings, key+"="+value)
	}
	return settings
}

// Objects lists the bucket.
func (s *Seaweed) Objects(ctx context.Context) (all []minio.ObjectInfo, _ error) {
	for object := range s.Client.ListObjectsIter(ctx, s3test.Bucket, minio.ListObjectsOptions{Recursive: true}) {
		if all = append(all, object); object.Err != nil {
			return nil, object.Err
		}
	}
	return all, ctx.Err()
}

// Close kills the server and removes its files.
func (s *Seaweed) Close() error { return errors.Join(s.Kill(), s.home.Close()) }
