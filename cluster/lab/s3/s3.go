// Package s3 is the lab's S3 server.
package s3

import (
	"context"
	"fmt"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// What the server has, and the one login to it.
const (
	Name            = "s3"
	Address         = "127.0.0.1:9000"
	Bucket          = "lab"
	Region          = "us-east-1"
	AccessKeyID     = "lab-access-key"
	SecretAccessKey = "lab-secret-key"
)

// Service is a server that keeps its objects in a folder.
func Service(folder string) process.Service {
	return process.Service{
		Name:  Name,
		Argv:  []string{layout.Bin + "/minio", "server", "--quiet", "--address", Address, "--certs-dir", layout.State + "/s3-certs", folder},
		Env:   []string{"HOME=" + layout.State, "MINIO_ROOT_USER=" + AccessKeyID, "MINIO_ROOT_PASSWORD=" + SecretAccessKey, "MINIO_BROWSER=off", "MINIO_UPDATE=off"},
		Ready: process.Answers("http://" + Address + "/minio/health/cluster"),
	}
}

// Client may do anything on the server.
func Client() (*minio.Client, error) {
	return minio.New(Address, &minio.Options{Creds: credentials.NewStaticV4(AccessKeyID, SecretAccessKey, ""), Region: Region})
}

// Secret is the manifest of the server's Secret in a namespace.
func Secret(namespace string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Secret
metadata: {name: %s, namespace: %s}
stringData: {endpoint: "http://%s", region: %s, accessKeyID: %s, secretAccessKey: %s}
`, Name, namespace, Address, Region, AccessKeyID, SecretAccessKey)
}

// Start starts the lab's server unless it runs, and makes its Secret in the namespace default.
func Start(ctx context.Context) error {
	if err := Serve(ctx, Service(layout.State+"/s3")); err != nil {
		return err
	}
	return controlplane.Main().Apply(ctx, Secret("default"), "--filename", "-")
}

// Serve starts a server unless it runs, and makes its bucket.
func Serve(ctx context.Context, server process.Service) error {
	if err := server.Start(ctx); err != nil {
		return err
	}
	client, err := Client()
	if err != nil {
		return err
	}
	if err := client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{}); err != nil && minio.ToErrorResponse(err).Code != minio.BucketAlreadyOwnedByYou {
		return fmt.Errorf("make the bucket %s: %w", Bucket, err)
	}
	return nil
}
