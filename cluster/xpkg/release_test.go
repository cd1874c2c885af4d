package main

import (
	"archive/tar"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"sigs.k8s.io/yaml"
)

var (
	repository  = os.DirFS("../..")
	testRelease = release{Registry: "registry.example/team", Version: "v1.2.3", Arch: []string{"amd64", "arm64"}}
)

func binaryNamedFor(arch string) ([]byte, error) { return []byte("binary for " + arch), nil }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func filesOf(t *testing.T, image v1.Image) map[string]string {
	t.Helper()
	files := map[string]string{}
	for archive := tar.NewReader(mutate.Extract(image)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		files[must(header, err)(t).Name] = string(must(io.ReadAll(archive))(t))
	}
}

func TestPushedProgramsHaveANonRootImageForEachArchitecture(t *testing.T) {
	t.Run("provider", func(t *testing.T) { checkPushed(t, providerSource, "safe-start", "kind: Domain") })
	t.Run("function", func(t *testing.T) { checkPushed(t, functionSource, "kind: Function", "kind: VirtualMachine") })
}

func checkPushed(t *testing.T, s source, inObjects, inExamples string) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	r := testRelease
	r.Registry = server.Listener.Addr().String()
	built := must(r.runnable(repository, s, binaryNamedFor))(t)

	saved := must(save(t.TempDir(), []xpkg{built}))(t)
	if err := push(t.Context(), must(load(saved))(t)); err != nil {
		t.Fatal(err)
	}

	index := must(remote.Index(built.tag))(t)
	if err := validate.Index(index); err != nil {
		t.Fatal(err)
	}
	var platforms []string
	for _, descriptor := range must(index.IndexManifest())(t).Manifests {
		platforms = append(platforms, descriptor.Platform.String())
		image := must(index.Image(descriptor.Digest))(t)
		if c := must(image.ConfigFile())(t).Config; c.User != "2000:2000" || !slices.Equal(c.Entrypoint, []string{"/" + s.program}) {
			t.Errorf("the image runs %v as %q, want /%s as 2000:2000", c.Entrypoint, c.User, s.program)
		}
		var annotations []string
		for _, layer := range must(image.Manifest())(t).Layers {
			annotations = append(annotations, layer.Annotations["io.crossplane.xpkg"])
		}
		if diff := cmp.Diff([]string{"", "base", "upbound"}, annotations); diff != "" {
			t.Errorf("layer annotations (-want +got):\n%s", diff)
		}
		files := filesOf(t, image)
		for file, want := range map[string]string{
			s.program:           "binary for " + descriptor.Platform.Architecture,
			"package.yaml":      inObjects,
			".up/examples.yaml": inExamples,
		} {
			if !strings.Contains(files[file], want) {
				t.Errorf("%s does not hold %q", file, want)
			}
		}
		if !x509.NewCertPool().AppendCertsFromPEM([]byte(files["etc/ssl/certs/ca-certificates.crt"])) {
			t.Error("the image has no CA roots")
		}
	}
	if diff := cmp.Diff([]string{"linux/amd64", "linux/arm64"}, platforms); diff != "" {
		t.Errorf("platforms (-want +got):\n%s", diff)
	}
}

func TestTheSameSourceGivesTheSameDigest(t *testing.T) {
	digest := func() v1.Hash {
		return must(must(testRelease.runnable(repository, providerSource, binaryNamedFor))(t).images[0].Digest())(t)
	}
	if first, second := digest(), digest(); first != second {
		t.Errorf("two builds gave %s and %s", first, second)
	}
}

func TestConfigurationDependsOnThePackagesBuiltWithIt(t *testing.T) {
	objects := filesOf(t, must(testRelease.configuration(repository))(t).images[0])["package.yaml"]
	got := regexp.MustCompile(`package: \S+\s+version: \S+`).FindAllString(strings.Join(strings.Fields(objects), " "), -1)
	want := []string{
		`package: registry.example/team/provider-libvirt version: ">=v1.2.3"`,
		`package: registry.example/team/function-libvirt version: ">=v1.2.3"`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("dependencies (-want +got):\n%s", diff)
	}
}

func TestCompositionsCallTheFunctionByTheNameThatCrossplaneGivesIt(t *testing.T) {
	long := strings.Repeat("a", 53)
	for registry, want := range map[string]string{
		"registry.example":                   "function-libvirt",
		"registry.example:5000/team":         "team-function-libvirt",
		"registry.example/org.unit/my_team":  "org-unit-myteam-function-libvirt",
		"registry.example/" + long:           long + "-function",
		"registry.example/x_" + long + "/y2": "x" + long + "-y2-func",
	} {
		r := release{Registry: registry, Version: "v1.2.3"}
		objects := filesOf(t, must(r.configuration(repository))(t).images[0])["package.yaml"]
		steps := 0
		for document := range strings.SplitSeq(objects, "\n---\n") {
			var composition struct {
				Spec struct {
					Pipeline []struct{ FunctionRef struct{ Name string } }
				}
			}
			if err := yaml.Unmarshal([]byte(document), &composition); err != nil {
				t.Fatal(err)
			}
			for _, step := range composition.Spec.Pipeline {
				if steps++; step.FunctionRef.Name != want {
					t.Errorf("for %s a step calls %q, want %q", registry, step.FunctionRef.Name, want)
				}
			}
		}
		if steps == 0 {
			t.Errorf("for %s the package has no pipeline", registry)
		}
	}
}

func TestNamesThatCrossplaneCannotInstallAreRefused(t *testing.T) {
	for _, c := range []struct{ registry, version, want string }{
		{"", "v1.0.0", "host name that has a dot"},
		{"team", "v1.0.0", "host name that has a dot"},
		{"https://registry.example", "v1.0.0", "such as registry.example/team"},
		{"registry.example/Team", "v1.0.0", "lower case"},
		{"registry.example", "latest", "such as v1.2.3"},
	} {
		_, err := release{Registry: c.registry, Version: c.version}.configuration(repository)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("registry %q, version %q: got %v, want an error with %q", c.registry, c.version, err, c.want)
		}
	}
}
