package tools

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
)

// Prebuilt is a set of programs that come ready-made: from PATH, else from conda-forge where a client
// for it exists, else from their makers.
type Prebuilt struct {
	entry    string
	programs []string
	conda    []string
	// fromMakers puts the programs in bin.
	fromMakers func(ctx context.Context, bin string) error
	// pinned programs are never taken from PATH, because another version would give other results.
	pinned bool
}

const (
	kubernetesVersion = "1.34.3"
	etcdVersion       = "3.6.4"
	linterVersion     = "2.12.2"
)

// Kubernetes is the API server, the controller manager and kubectl.
func Kubernetes() Prebuilt {
	return kubernetes("kubernetes", []string{"kube-apiserver", "kube-controller-manager", "kubectl"},
		"kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion)
}

// Kubelet is the program that runs pods.
func Kubelet() Prebuilt {
	return kubernetes("kubelet", []string{"kubelet"}, "kubernetes-node="+kubernetesVersion)
}

func kubernetes(name string, programs []string, conda ...string) Prebuilt {
	return Prebuilt{
		entry:    name + "-" + kubernetesVersion,
		programs: programs,
		conda:    conda,
		fromMakers: func(ctx context.Context, bin string) error {
			for _, program := range programs {
				url := "https://dl.k8s.io/release/v" + kubernetesVersion + "/bin/linux/amd64/" + program
				if err := download(ctx, url, url+".sha256", filepath.Join(bin, program)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// Etcd is the API server's store.
func Etcd() Prebuilt {
	return Prebuilt{
		entry:    "etcd-3",
		programs: []string{"etcd"},
		conda:    []string{"etcd>=3.4.16,<4"},
		fromMakers: func(ctx context.Context, bin string) error {
			const release = "https://github.com/etcd-io/etcd/releases/download/v" + etcdVersion + "/"
			const name = "etcd-v" + etcdVersion + "-linux-amd64"
			archive := filepath.Join(bin, name+".tar.gz")
			if err := download(ctx, release+name+".tar.gz", release+"SHA256SUMS", archive); err != nil {
				return err
			}
			err := process.Run(ctx, "tar", "--extract", "--file", archive, "--directory", bin, "--strip-components=1", name+"/etcd")
			return errors.Join(err, os.Remove(archive))
		},
	}
}

// Linter is golangci-lint.
func Linter() Prebuilt {
	return Prebuilt{
		entry:      "golangci-lint-" + linterVersion,
		programs:   []string{"golangci-lint"},
		conda:      []string{"golangci-lint=" + linterVersion},
		pinned:     true,
		fromMakers: goInstall("github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v" + linterVersion),
	}
}

// MinIO is the S3 server.
func MinIO() Prebuilt {
	return Prebuilt{
		entry:      "minio-2025.01.20",
		programs:   []string{"minio"},
		conda:      []string{"minio-server=2025.01.20"},
		fromMakers: goInstall("github.com/minio/minio@RELEASE.2025-01-20T14-49-07Z"),
	}
}

// Prometheus runs the queries of the dashboard and the alerts. Debian's package is only unpacked, since installing it would start a server.
func Prometheus() Prebuilt {
	return Prebuilt{
		entry:    "prometheus-2",
		programs: []string{"prometheus"},
		conda:    []string{"prometheus>=2.34,<3"},
		fromMakers: func(ctx context.Context, bin string) error {
			dir := filepath.Dir(bin)
			return errors.Join(Unpack(ctx, dir, dir, "prometheus"), os.Rename(filepath.Join(dir, "usr/bin/prometheus"), filepath.Join(bin, "prometheus")))
		},
	}
}

func goInstall(program string) func(ctx context.Context, bin string) error {
	return func(ctx context.Context, bin string) error {
		cmd := goBuilder(ctx, "install", program)
		cmd.Env = append(cmd.Env, "GOBIN="+bin)
		_, err := process.Output(cmd)
		return err
	}
}

// Install links the programs into bin, fetching them first if the machine has none.
func (p Prebuilt) Install(ctx context.Context, cache Cache, bin string) error {
	for _, program := range p.programs {
		path, err := p.locate(ctx, cache, program)
		if err != nil {
			return err
		}
		if err := Link(path, filepath.Join(bin, program)); err != nil {
			return err
		}
	}
	return nil
}

func (p Prebuilt) locate(ctx context.Context, cache Cache, program string) (string, error) {
	if !p.pinned && !slices.ContainsFunc(p.programs, func(name string) bool { return onPath(name) == "" }) {
		return filepath.EvalSymlinks(onPath(program))
	}
	dir, err := cache.Ensure(p.entry, func(dir string) error { return p.fetch(ctx, dir) })
	return filepath.Join(dir, "bin", program), err
}

func (p Prebuilt) fetch(ctx context.Context, dir string) error {
	var condaErr error
	clients := []string{"micromamba", "mamba", "conda"}
	if i := slices.IndexFunc(clients, func(name string) bool { return onPath(name) != "" }); i >= 0 {
		create := []string{clients[i], "create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
		if condaErr = errors.Join(os.Remove(dir), process.Run(ctx, append(create, p.conda...)...)); condaErr == nil {
			return nil
		}
	}
	bin := filepath.Join(dir, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	if err := p.fromMakers(ctx, bin); err != nil {
		return errors.Join(condaErr, err)
	}
	return nil
}

func onPath(program string) string {
	path, _ := exec.LookPath(program)
	return path
}
