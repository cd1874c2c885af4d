package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7"
	s3credentials "github.com/minio/minio-go/v7/pkg/credentials"
)

// The keys of a credentials Secret for S3, beside ca.crt.
const (
	keyEndpoint        = "endpoint"
	keyRegion          = "region"
	keyAccessKeyID     = "accessKeyID"
	keySecretAccessKey = "secretAccessKey"
)

// s3Client uses the Secret alone, and never a login of the provider's own. Without keys it is anonymous.
func s3Client(transport http.RoundTripper, credentials map[string][]byte) (*minio.Core, error) {
	value := func(key string) string { return strings.TrimSpace(credential(credentials, key)) }
	endpoint := value(keyEndpoint)
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	server, err := url.Parse(endpoint)
	if err != nil || server.Host == "" || server.User != nil || strings.Trim(server.Path, "/") != "" || (server.Scheme != "http" && server.Scheme != "https") {
		return nil, Unusable("an s3:// URL needs the key %s in the Secret of credentialsSecretRef: write the server alone there, like https://s3.example:9000", keyEndpoint)
	}
	if (value(keyAccessKeyID) == "") != (value(keySecretAccessKey) == "") {
		return nil, Unusable("the Secret of credentialsSecretRef has only one of %s and %s: add the other", keyAccessKeyID, keySecretAccessKey)
	}
	// A failed transfer is tried again as a whole, with a backoff that status shows.
	client, err := minio.NewCore(server.Host, &minio.Options{
		Creds:  s3credentials.NewStaticV4(value(keyAccessKeyID), value(keySecretAccessKey), ""),
		Secure: server.Scheme == "https", Region: value(keyRegion), Transport: transport, MaxRetries: 1,
	})
	if err != nil {
		return nil, Unusable("%s in the Secret of credentialsSecretRef: %v", keyEndpoint, err)
	}
	return client, nil
}

func fetchS3(ctx context.Context, access Access, source Source, address *url.URL) (body, error) {
	transport, err := newTransport(access, source.Credentials)
	if err != nil {
		return body{}, err
	}
	client, err := s3Client(transport, source.Credentials)
	if err != nil {
		return body{}, err
	}
	content, object, _, err := client.GetObject(ctx, address.Host, strings.TrimPrefix(address.Path, "/"), minio.GetObjectOptions{})
	if err != nil {
		return body{}, s3Error(err)
	}
	return body{Reader: content, Closer: content, length: object.Size}, nil
}

// s3Error keeps only the code of the server's answer, whose text may echo the request.
func s3Error(err error) error {
	answer, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok || answer.StatusCode == 0 {
		return err
	}
	remedy := "check the URL, and endpoint and region in the Secret of credentialsSecretRef"
	switch {
	case answer.Code == minio.NoSuchBucket:
		remedy = "create the bucket, or correct the URL"
	case answer.Code == minio.NoSuchKey:
		remedy = "check the URL"
	case answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
		remedy = "check accessKeyID and secretAccessKey in the Secret of credentialsSecretRef, and what they may do in the bucket"
	case answer.StatusCode >= http.StatusInternalServerError:
		remedy = "check the server"
	}
	return fmt.Errorf("the S3 server answered %d %.64s: %s", answer.StatusCode, cmp.Or(answer.Code, http.StatusText(answer.StatusCode)), remedy)
}
