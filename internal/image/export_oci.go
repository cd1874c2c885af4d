package image

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	registry "github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/stream"
)

const (
	// idLabel carries the snapshot's ID in each image.
	idLabel = "libvirt.m.crossplane.io/snapshot-id"
	// qemuUser owns the file in a containerDisk.
	qemuUser = 107
)

// repository has a containerDisk for each disk, with the tag SNAPSHOT.DISK. The tags are all that shows of an export,
// and a registry frees the layers that have none by itself.
type repository struct {
	name, snapshot, arch string
	options              []remote.Option
}

func newRepository(transport http.RoundTripper, d Destination, address *url.URL) (store, error) {
	repo, err := name.NewRepository(address.Host + strings.TrimSuffix(address.Path, "/"))
	if err != nil {
		return nil, Unusable("export.url names no repository: write it like oci://registry.example/backups")
	}
	login, err := registryLogin(d.Credentials, nil, repo.RegistryStr())
	return &repository{
		name: repo.String(), snapshot: d.Name, arch: cmp.Or(ociArch[d.Arch], d.Arch),
		// A stream cannot be sent twice, so a failed transfer is tried again as a whole.
		options: []remote.Option{remote.WithTransport(transport), remote.WithAuth(login), remote.WithRetryBackoff(remote.Backoff{Steps: 1})},
	}, err
}

func (r *repository) tag(f File) (name.Tag, error) {
	tag, err := name.NewTag(r.name + ":" + r.snapshot + "." + f.Name)
	if err != nil {
		return tag, Unusable("%q cannot be a tag in a registry: give the Snapshot a shorter name", r.snapshot+"."+f.Name)
	}
	return tag, nil
}

func (r *repository) within(ctx context.Context) []remote.Option {
	return append([]remote.Option{remote.WithContext(ctx)}, r.options...)
}

func hasStatus(err error, code int) bool {
	answer, ok := errors.AsType[*registry.Error](err)
	return ok && answer.StatusCode == code
}

func (r *repository) find(ctx context.Context, f File) (id string, found, whole bool, err error) {
	tag, err := r.tag(f)
	if err != nil {
		return "", false, false, err
	}
	container, err := remote.Image(tag, r.within(ctx)...)
	if hasStatus(err, http.StatusNotFound) {
		return "", false, false, nil
	}
	if err != nil {
		return "", false, false, err
	}
	config, err := container.ConfigFile()
	if err != nil {
		return "", false, false, err
	}
	return config.Config.Labels[idLabel], true, true, nil
}

func (r *repository) stage(ctx context.Context, id string, f File, content io.Reader) (func(context.Context) (string, error), error) {
	tag, err := r.tag(f)
	if err != nil {
		return nil, err
	}
	archive, sink := io.Pipe()
	defer archive.Close()
	go func() { _ = sink.CloseWithError(writeContainerDisk(sink, f, content)) }()
	layer := stream.NewLayer(archive)
	if err := remote.WriteLayer(tag.Context(), layer, r.within(ctx)...); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (string, error) {
		container, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
			OS: "linux", Architecture: r.arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Labels: map[string]string{idLabel: id}},
		})
		if err == nil {
			container, err = mutate.AppendLayers(container, layer)
		}
		if err == nil {
			err = remote.Write(tag, container, r.within(ctx)...)
		}
		return "oci://" + tag.String(), err
	}, nil
}

func writeContainerDisk(sink io.Writer, f File, content io.Reader) error {
	archive := tar.NewWriter(sink)
	if err := archive.WriteHeader(&tar.Header{Name: diskDir[1:] + "/" + objectName(f), Size: f.Length, Mode: 0o440, Uid: qemuUser, Gid: qemuUser}); err != nil {
		return err
	}
	if _, err := io.Copy(archive, content); err != nil {
		return err
	}
	return archive.Close()
}

func (*repository) seal(context.Context, string, []File, []Sent) error { return nil }
func (*repository) isSealed(context.Context, string) (bool, error)     { return true, nil }
func (*repository) unseal(context.Context) error                       { return nil }
func (*repository) dropStaged(context.Context, File) error             { return nil }

// remove deletes by digest, which every registry that deletes at all takes. Some then keep the tag until that is deleted too.
func (r *repository) remove(ctx context.Context, f File) error {
	tag, err := r.tag(f)
	if err != nil {
		return err
	}
	manifest, err := remote.Head(tag, r.within(ctx)...)
	if err == nil {
		err = remote.Delete(tag.Context().Digest(manifest.Digest.String()), r.within(ctx)...)
	}
	if err == nil {
		_ = remote.Delete(tag, r.within(ctx)...)
	}
	switch {
	case hasStatus(err, http.StatusNotFound):
		return nil
	case hasStatus(err, http.StatusMethodNotAllowed):
		return ErrKept
	}
	return err
}
