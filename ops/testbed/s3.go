package testbed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"nightshift/preprocess/testenv"
)

// Bucket is the one bucket of an S3.
const Bucket = "sky"

// S3 is a SeaweedFS server. Its keys are User and Password.
type S3 struct {
	Process
	Endpoint string

	client *minio.Client
}

// NewS3 starts a server of the test's own.
func NewS3(t testing.TB) *S3 {
	t.Helper()
	weed, dir, port := testenv.Tool(t, "seaweedfs/bin/weed"), t.TempDir(), Port()
	identities := filepath.Join(dir, "identities.json")
	testenv.Must(t, os.WriteFile(identities, fmt.Appendf(nil,
		`{"identities": [{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, User, Password), 0o600))
	args := []string{
		"server", "-dir", dir, "-ip", "127.0.0.1", "-master.telemetry=false", "-master.electionTimeout=1s",
		"-master.volumeSizeLimitMB=1024", "-volume.max=20", "-volume.minFreeSpace=1MiB",
		"-s3", "-s3.config", identities, fmt.Sprint("-s3.port=", port), "-s3.port.iceberg=0",
		"-s3.localSocket", filepath.Join(dir, "s3"), "-filer.localSocket", filepath.Join(dir, "filer"),
	}
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, fmt.Sprintf("-%s=%d", name, Port()))
	}
	client, err := minio.New(address(port), &minio.Options{Creds: credentials.NewStaticV4(User, Password, ""), Region: "us-east-1", MaxRetries: 1})
	testenv.Must(t, err)
	s := &S3{Endpoint: "http://" + address(port), client: client}
	s.Command, s.LogPath = func() *exec.Cmd { return exec.Command(weed, args...) }, filepath.Join(dir, "output")
	s.Ready = func() error {
		_ = client.MakeBucket(context.Background(), Bucket, minio.MakeBucketOptions{}) // it is there after a restart
		return s.Put("ready", make([]byte, 4096))
	}
	testenv.Must(t, s.Start())
	t.Cleanup(s.Kill)
	return s
}

// Put stores an object.
func (s *S3) Put(key string, data []byte) error {
	_, err := s.client.PutObject(context.Background(), Bucket, key, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	return err
}
