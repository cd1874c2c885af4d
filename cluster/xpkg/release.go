package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"k8s.io/apimachinery/pkg/util/version"
)

// source says what a package is made of.
type source struct {
	// name is the last part of the package's reference.
	name string
	// program is the folder in cmd that the package runs. A configuration has none.
	program string
	// objects and examples are file patterns from the root of the repository.
	objects, examples []string
}

var (
	providerSource = source{
		name:     "provider-libvirt",
		program:  "provider",
		objects:  []string{"package/provider/crossplane.yaml", "package/provider/crds/*.yaml"},
		examples: []string{"examples/*/*.yaml"},
	}
	functionSource = source{
		name:     "function-libvirt",
		program:  "function",
		objects:  []string{"package/function/crossplane.yaml"},
		examples: []string{"examples/claims/*.yaml"},
	}
	configurationSource = source{
		name:     "configuration-libvirt",
		objects:  []string{"package/configuration/crossplane.yaml", "package/configuration/activation.yaml", "package/configuration/apis/*.yaml"},
		examples: []string{"examples/platform/*.yaml", "examples/claims/*.yaml"},
	}
)

// release says what to build.
type release struct {
	Registry string   `default:"ghcr.io/providerlibvirt" help:"Registry and path under which the packages are published."`
	Version  string   `help:"Version of all packages. The default comes from git."`
	Arch     []string `default:"amd64,arm64" enum:"amd64,arm64" help:"Architectures of the provider and the function."`
}

// build returns the packages with the configuration last, so that it is never published before its dependencies.
func (r release) build(ctx context.Context) ([]xpkg, error) {
	if r.Version == "" {
		var err error
		if r.Version, err = gitVersion(ctx, "."); err != nil {
			return nil, err
		}
	}
	r.Registry = strings.TrimSuffix(r.Registry, "/")
	repository := os.DirFS(".")
	configuration, err := r.configuration(repository)
	if err != nil {
		return nil, err
	}
	var packages []xpkg
	for _, s := range []source{providerSource, functionSource} {
		built, err := r.runnable(repository, s, func(arch string) ([]byte, error) { return compile(ctx, s.program, arch, r.Version) })
		if err != nil {
			return nil, err
		}
		packages = append(packages, built)
	}
	return append(packages, configuration), nil
}

// runnable builds a package that holds a program, with an image for each architecture.
func (r release) runnable(repository fs.FS, s source, binaryFor func(arch string) ([]byte, error)) (xpkg, error) {
	tag, err := r.tag(s)
	if err != nil {
		return xpkg{}, err
	}
	content, err := readContent(repository, s)
	if err != nil {
		return xpkg{}, err
	}
	built := xpkg{tag: tag}
	for _, arch := range r.Arch {
		binary, err := binaryFor(arch)
		if err != nil {
			return xpkg{}, err
		}
		image, err := runtimeImage(s.program, arch, binary, r.Version)
		if err != nil {
			return xpkg{}, err
		}
		if image, err = content.addTo(image); err != nil {
			return xpkg{}, err
		}
		built.images = append(built.images, image)
	}
	return built, nil
}

// functionRef matches a Composition's reference to the function. Its group is all but the name.
var functionRef = regexp.MustCompile(`(functionRef:[\s{]*name: )` + functionSource.name + `\b`)

// configuration builds the package of XRDs and Compositions, tied to the provider and function of this release.
func (r release) configuration(repository fs.FS) (xpkg, error) {
	tag, err := r.tag(configurationSource)
	if err != nil {
		return xpkg{}, err
	}
	function, err := r.tag(functionSource)
	if err != nil {
		return xpkg{}, err
	}
	content, err := readContent(repository, configurationSource)
	if err != nil {
		return xpkg{}, err
	}
	objects := strings.NewReplacer("${REGISTRY}", r.Registry, "${VERSION}", r.Version).Replace(string(content.objects))
	content.objects = []byte(functionRef.ReplaceAllString(objects, "${1}"+dependencyName(function.Context())))
	image, err := content.addTo(empty.Image)
	return xpkg{tag: tag, images: []v1.Image{image}}, err
}

// dependencyName is the name that Crossplane gives a package that it installs as a dependency: the
// repository's path as a DNS label. So registry.example/team/function-libvirt is team-function-libvirt.
func dependencyName(repository name.Repository) string {
	const maxLabel = 63
	path := repository.RepositoryStr()
	label := strings.NewReplacer("/", "-", ".", "-", "_", "").Replace(path[:min(len(path), maxLabel)])
	return strings.Trim(label, "-")
}

func (r release) tag(s source) (name.Tag, error) {
	if _, err := version.ParseSemantic(r.Version); err != nil {
		return name.Tag{}, fmt.Errorf("version %q is not one that Crossplane can compare: write one such as v1.2.3", r.Version)
	}
	host, _, _ := strings.Cut(r.Registry, "/")
	if !strings.Contains(host, ".") {
		return name.Tag{}, fmt.Errorf("registry %q must begin with a host name that has a dot, such as registry.example/team", r.Registry)
	}
	tag, err := name.NewTag(r.Registry+"/"+s.name+":"+r.Version, name.StrictValidation)
	if err != nil {
		return name.Tag{}, fmt.Errorf("write the registry in lower case and with no scheme, such as registry.example/team: %w", err)
	}
	return tag, nil
}
