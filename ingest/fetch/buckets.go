package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3 says how to reach the server of s3:// sources.
type S3 struct {
	// Endpoint is its http:// or https:// address.
	Endpoint string
	// Region may be empty; then the server is asked.
	Region string
	// Without keys, AWS's usual variables and credentials file apply, and
	// without those, requests are anonymous.
	AccessKey, SecretKey string
	// Role lets the machine's or pod's role supply credentials.
	Role bool
}

// buckets reads s3://bucket/key, in which the key is not percent-encoded.
type buckets struct {
	config   S3
	client   *minio.Core
	prefixes []string
}

func (b *buckets) allow(prefix string) error {
	if strings.Trim(Path(prefix), "/") == "" {
		return errors.New("it names no bucket")
	}
	b.prefixes = append(b.prefixes, Path(prefix))
	if b.client != nil {
		return nil
	}
	endpoint, err := url.Parse(b.config.Endpoint)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return errors.New("s3_endpoint must begin with https:// or http://")
	}
	providers := []credentials.Provider{
		&credentials.Static{
			AccessKeyID: b.config.AccessKey, SecretAccessKey: b.config.SecretKey, SignerType: credentials.SignatureV4},
		&credentials.EnvAWS{}, &credentials.FileAWSCredentials{},
	}
	if b.config.Role {
		providers = append(providers, &credentials.IAM{})
	}
	b.client, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(providers), Secure: endpoint.Scheme == "https", Region: b.config.Region,
		Transport: newTransport(), MaxRetries: 1, // the job queue retries
	})
	return err
}

func (b *buckets) locate(uri string) (bucket, key string, err error) {
	if !slices.ContainsFunc(b.prefixes, func(prefix string) bool { return under(Path(uri), prefix) }) {
		return "", "", ErrOutside
	}
	bucket, key, _ = strings.Cut(Path(uri), "/")
	return bucket, key, nil
}

func (b *buckets) open(ctx context.Context, uri string) (io.ReadCloser, int64, error) {
	bucket, key, err := b.locate(uri)
	if err != nil {
		return nil, 0, err
	}
	body, info, _, err := b.client.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, 0, bucketFault(err)
	}
	return body, info.Size, nil
}

func bucketFault(err error) error {
	if answer := minio.ToErrorResponse(err); answer.StatusCode != 0 {
		return statusFault(answer.StatusCode, answer.Code)
	}
	if _, sent := errors.AsType[*url.Error](err); sent {
		return transportFault(err)
	}
	return err
}

func (b *buckets) list(ctx context.Context, uri string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		bucket, key, err := b.locate(uri)
		if err != nil {
			yield("", fmt.Errorf("%s: %w", uri, err))
			return
		}
		for object := range b.client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: key, Recursive: true}) {
			if object.Err != nil {
				yield("", fmt.Errorf("%s: %w", uri, bucketFault(object.Err)))
				return
			}
			if (key == "" || under(object.Key, key)) && !yield("s3://"+bucket+"/"+object.Key, nil) {
				return
			}
		}
	}
}
