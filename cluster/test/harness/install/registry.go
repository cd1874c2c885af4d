package install

import (
	"io"
	"log"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func (c *Cluster) startRegistry() {
	c.Serve(layout.RegistryAddress, registry.New(registry.Logger(log.New(io.Discard, "", 0))))
}

// Packages are the references of one version's packages.
type Packages struct {
	Version                           string
	Provider, Function, Configuration string
}

// Publish pushes the .xpkg files of a folder to the registry.
func (c *Cluster) Publish(folder string) Packages {
	c.t.Helper()
	files, err := filepath.Glob(folder + "/*.xpkg")
	if err != nil || len(files) == 0 {
		c.t.Fatalf("%s has no packages: make e2e builds them", folder)
	}
	pushed := c.Output(append([]string{layout.Bin + "/xpkg", "push"}, files...)...)
	version := pushed[strings.LastIndex(pushed, ":")+1:]
	reference := func(kind string) string { return layout.RegistryPath + "/" + kind + "-libvirt:" + version }
	return Packages{Version: version, Provider: reference("provider"), Function: reference("function"), Configuration: reference("configuration")}
}

// MirrorFunction lets Crossplane install another project's function with no internet. It packages the lab's
// program that has the repository's name, and points Crossplane at that copy.
func (c *Cluster) MirrorFunction(reference string) {
	c.t.Helper()
	tag, err := name.NewTag(reference)
	harness.Must(c.t, err)
	program, dir := path.Base(tag.RepositoryStr()), harness.Dir(c.t)
	harness.Must(c.t, os.WriteFile(dir+"/package.yaml", []byte(`apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata: {name: `+program+`}
spec: {capabilities: [composition]}
`), 0o644))
	mirror := layout.RegistryAddress + "/mirror/" + tag.RepositoryStr()
	c.PushImage(mirror+":"+tag.TagStr(), layout.Bin+"/"+program, dir+"/package.yaml")
	c.ApplyText(`apiVersion: pkg.crossplane.io/v1beta1
kind: ImageConfig
metadata: {name: ` + program + `}
spec:
  matchImages: [{prefix: "` + tag.Context().Name() + `"}]
  rewriteImage: {prefix: "` + mirror + `"}`)
}

// PushImage pushes an image that runs a static program, and has it and the other files in its root folder.
func (c *Cluster) PushImage(reference, program string, files ...string) {
	c.t.Helper()
	layer := filepath.Join(harness.Dir(c.t), "layer.tar")
	tar := []string{"tar", "--create", "--dereference", "--file", layer}
	for _, file := range append(files, program) {
		tar = append(tar, "--directory", filepath.Dir(file), filepath.Base(file))
	}
	c.Output(tar...)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: []string{"/" + filepath.Base(program)}},
	})
	harness.Must(c.t, err)
	image, err = crane.Append(image, layer)
	harness.Must(c.t, err)
	harness.Must(c.t, crane.Push(image, reference))
}
