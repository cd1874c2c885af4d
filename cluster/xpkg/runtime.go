package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	module = "github.com/providerlibvirt/provider-libvirt"

	// nonRootUser is numeric so that a kubelet can verify runAsNonRoot. It is the user that Crossplane picks.
	nonRootUser = "2000:2000"
)

// compile returns a program of cmd as a static binary.
func compile(ctx context.Context, program, arch, version string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "xpkg")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	binary := filepath.Join(dir, program)
	flags := "-s -w -X " + module + "/internal/version.Version=" + version
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags", flags, "-o", binary, "./cmd/"+program)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("cannot compile the %s for %s: %w", program, arch, err)
	}
	return os.ReadFile(binary)
}

// runtimeImage holds a program and CA roots, and nothing else.
func runtimeImage(program, arch string, binary []byte, version string) (v1.Image, error) {
	layer, err := newLayer(
		entry{name: "etc/", mode: 0o755},
		entry{name: "etc/ssl/", mode: 0o755},
		entry{name: "etc/ssl/certs/", mode: 0o755},
		entry{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, data: caRoots()},
		entry{name: program, mode: 0o755, data: binary},
	)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + program},
			User:       nonRootUser,
			Labels: map[string]string{
				"org.opencontainers.image.source":   "https://" + module,
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// caRoots are Mozilla's, as pinned in go.mod, and not the build machine's, which may trust private CAs.
func caRoots() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		// A PEM file cannot say that a root is trusted only in part.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}
