package image

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
)

const (
	// sumsName is written last, so a folder that has it is complete.
	sumsName = "SHA256SUMS"
	// idHeader carries the snapshot's ID with each object.
	idHeader = "X-Amz-Meta-Snapshot-Id"

	// Parts are streamed, so their size costs no memory.
	smallestPart = 64 << 20
	mostParts    = 10_000
)

// bucket is a folder in S3 with a qcow2 object for each disk.
type bucket struct {
	client       *minio.Core
	name, folder string
}

func newBucket(transport http.RoundTripper, d Destination, address *url.URL) (store, error) {
	client, err := s3Client(transport, d.Credentials)
	return &bucket{client: client, name: address.Host, folder: strings.TrimPrefix(path.Join(address.Path, d.Name), "/") + "/"}, err
}

func objectName(f File) string { return f.Name + ".qcow2" }

func (b *bucket) stat(ctx context.Context, name string) (object minio.ObjectInfo, found bool, err error) {
	object, err = b.client.StatObject(ctx, b.name, b.folder+name, minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return object, false, nil
	}
	return object, err == nil, err
}

func (b *bucket) find(ctx context.Context, f File) (id string, found, whole bool, err error) {
	object, found, err := b.stat(ctx, objectName(f))
	return object.Metadata.Get(idHeader), found, object.Size == f.Length, err
}

func marked(id string) minio.PutObjectOptions {
	return minio.PutObjectOptions{UserMetadata: map[string]string{idHeader: id}}
}

func (b *bucket) stage(ctx context.Context, id string, f File, content io.Reader) (func(context.Context) (string, error), error) {
	key := b.folder + objectName(f)
	upload, err := b.client.NewMultipartUpload(ctx, b.name, key, marked(id))
	if err != nil {
		return nil, err
	}
	var parts []minio.CompletePart
	for left, size := f.Length, max(smallestPart, f.Length/mostParts+1); left > 0; left -= size {
		length := min(left, size)
		part, err := b.client.PutObjectPart(ctx, b.name, key, upload, len(parts)+1, io.LimitReader(content, length), length, minio.PutObjectPartOptions{})
		if err != nil {
			return nil, err
		}
		parts = append(parts, minio.CompletePart{PartNumber: part.PartNumber, ETag: part.ETag})
	}
	return func(ctx context.Context) (string, error) {
		_, err := b.client.CompleteMultipartUpload(ctx, b.name, key, upload, parts, minio.PutObjectOptions{})
		return (&url.URL{Scheme: "s3", Host: b.name, Path: "/" + key}).String(), err
	}, nil
}

func (b *bucket) seal(ctx context.Context, id string, files []File, sent []Sent) error {
	var sums strings.Builder
	for i, f := range files {
		fmt.Fprintf(&sums, "%s  %s\n", strings.TrimPrefix(sent[i].Checksum, "sha256:"), objectName(f))
	}
	_, err := b.client.Client.PutObject(ctx, b.name, b.folder+sumsName, strings.NewReader(sums.String()), int64(sums.Len()), marked(id))
	return err
}

func (b *bucket) isSealed(ctx context.Context, id string) (bool, error) {
	object, found, err := b.stat(ctx, sumsName)
	if found && object.Metadata.Get(idHeader) != id {
		return false, ErrTaken
	}
	return found, err
}

func (b *bucket) dropStaged(ctx context.Context, f File) error {
	return b.client.RemoveIncompleteUpload(ctx, b.name, b.folder+objectName(f))
}

func (b *bucket) unseal(ctx context.Context) error {
	return b.client.RemoveObject(ctx, b.name, b.folder+sumsName, minio.RemoveObjectOptions{})
}

func (b *bucket) remove(ctx context.Context, f File) error {
	return b.client.RemoveObject(ctx, b.name, b.folder+objectName(f), minio.RemoveObjectOptions{})
}
