package image

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	registry "github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// diskDir is where a containerDisk keeps its image.
const diskDir = "/disk"

// ociArch has the architectures that OCI spells differently from libvirt.
var ociArch = map[string]string{"": "amd64", "x86_64": "amd64", "aarch64": "arm64", "i686": "386"}

func fetchOCI(ctx context.Context, access Access, source Source, address *url.URL) (body, error) {
	reference, err := name.ParseReference(address.Host + address.Path)
	if err != nil {
		return body{}, Unusable("source.url names no container image: write it like oci://registry.example/debian:12")
	}
	transport, err := newTransport(access, source.Credentials)
	if err != nil {
		return body{}, err
	}
	login, err := registryLogin(source.Credentials, address.User, reference.Context().RegistryStr())
	if err != nil {
		return body{}, err
	}
	container, err := remote.Image(reference,
		remote.WithContext(ctx), remote.WithTransport(transport), remote.WithAuth(login),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: cmp.Or(ociArch[source.Arch], source.Arch)}))
	if err != nil {
		return body{}, registryError(err)
	}
	layers, err := container.Layers()
	if err != nil {
		return body{}, registryError(err)
	}
	for _, layer := range slices.Backward(layers) {
		if disk, found, err := findDisk(layer); found || err != nil {
			return disk, registryError(err)
		}
	}
	return body{}, Unusable("the container image has no file in %s, so it is not a containerDisk", diskDir)
}

// registryError leaves out what the registry said, which may echo the request.
func registryError(err error) error {
	if answer, ok := errors.AsType[*registry.Error](err); ok {
		return statusError(answer.StatusCode)
	}
	return err
}

func findDisk(layer v1.Layer) (disk body, found bool, err error) {
	stream, err := layer.Uncompressed()
	if err != nil {
		return body{}, false, err
	}
	archive := tar.NewReader(stream)
	for {
		entry, err := archive.Next()
		if err != nil {
			_ = stream.Close()
			if errors.Is(err, io.EOF) {
				return body{}, false, nil
			}
			return body{}, false, fmt.Errorf("read a layer of the container image: %w", err)
		}
		dir, file := path.Split(path.Join("/", entry.Name))
		if entry.Typeflag == tar.TypeReg && path.Clean(dir) == diskDir && !strings.HasPrefix(file, ".") {
			return body{Reader: io.MultiReader(archive, drain{stream}), Closer: stream, length: entry.Size}, true, nil
		}
	}
}

// drain reads as empty after it has read its layer to the end, which is when the layer's digest is checked.
type drain struct{ layer io.Reader }

func (d drain) Read([]byte) (int, error) {
	_, err := io.Copy(io.Discard, d.layer)
	return 0, cmp.Or(err, io.EOF)
}

func registryLogin(credentials map[string][]byte, inURL *url.Userinfo, host string) (authn.Authenticator, error) {
	if text := credential(credentials, keyDockerConfig); text != "" {
		var config struct {
			Auths map[string]authn.AuthConfig `json:"auths"`
		}
		if json.Unmarshal([]byte(text), &config) != nil {
			return nil, Unusable("%s in the Secret of credentialsSecretRef is not a Docker config: make it with kubectl create secret docker-registry", keyDockerConfig)
		}
		for server, login := range config.Auths {
			if registryOf(server) == host {
				return authn.FromConfig(login), nil
			}
		}
	}
	login := authn.AuthConfig{
		Username: credential(credentials, keyUsername), Password: credential(credentials, keyPassword),
		RegistryToken: credential(credentials, keyToken),
	}
	if login.Username == "" && inURL != nil {
		login.Username = inURL.Username()
		login.Password, _ = inURL.Password()
	}
	if login == (authn.AuthConfig{}) {
		return authn.Anonymous, nil
	}
	return authn.FromConfig(login), nil
}

// registryOf reads a key of a Docker config, which may be a host or a whole URL.
func registryOf(server string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://"), "/")
	parsed, err := name.NewRegistry(host)
	if err != nil {
		return host
	}
	return parsed.RegistryStr()
}
