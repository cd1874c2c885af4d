//go:build e2e

package packaging_test

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// registryAddress is where make e2e builds the packages for.
const registryAddress = "127.0.0.1:5000"

const templating = "crossplane-contrib-function-go-templating"

// cluster has Crossplane and its RBAC manager, and neither a package nor an activated kind.
type cluster struct {
	controlplane.Cluster

	t      *testing.T
	client client.Client
}

func newCluster(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{t: t, Cluster: controlplane.Cluster{Prefix: "packaging-", Dir: harness.Dir(t), BasePort: 7443, Pods: withKubelet}}
	harness.Must(t, c.StartKubernetes(t.Context()))
	harness.Must(t, c.StartCrossplane(t.Context(), "--package-runtime=Provider=Deployment;Function=External"))
	harness.Must(t, process.Service{
		Name: c.Prefix + "rbac-manager",
		Argv: []string{"crossplane", "rbac", "start"},
		Env:  []string{"KUBECONFIG=" + c.Kubeconfig()},
		// It cannot do without this port, which the function takes if it is free.
		Ready: process.Answers("http://127.0.0.1:8080/metrics"),
	}.Start(t.Context()))
	harness.Must(t, process.Service{
		Name: c.Prefix + "function-go-templating",
		Argv: []string{"function-go-templating", "--address=" + c.FunctionEndpoint(), "--tls-certs-dir=" + c.Dir + "/pki/function"},
	}.Start(t.Context()))
	c.kubectl("create", "serviceaccount", "crossplane", "--namespace=crossplane-system")
	c.kubectl("delete", "managedresourceactivationpolicy", "default")

	var err error
	c.client, err = harness.Connect(c.Cluster)
	harness.Must(t, err)
	return c
}

func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	out, err := c.Kubectl(c.t.Context(), "", args...)
	harness.Must(c.t, err)
	return strings.TrimSpace(out)
}

// eventually repeats a kubectl command until it succeeds, as one must while kinds and objects appear.
func (c *cluster) eventually(args ...string) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		_, err := c.Kubectl(c.t.Context(), "", args...)
		return err
	})
}

func (c *cluster) await(condition string, what ...string) {
	c.t.Helper()
	harness.Eventually(c.t, func() error {
		_, err := c.Kubectl(c.t.Context(), "", append([]string{"wait", "--timeout=10s", "--for=condition=" + condition}, what...)...)
		if err != nil {
			conditions, _ := c.Kubectl(c.t.Context(), "", append([]string{"get", "--output=jsonpath={..conditions}"}, what...)...)
			return fmt.Errorf("%w\n%s", err, conditions)
		}
		return nil
	})
}

func (c *cluster) apply(manifest string) {
	c.t.Helper()
	harness.Must(c.t, c.Apply(c.t.Context(), "---\n"+manifest, "--filename=-"))
}

func (c *cluster) applyExample(path string, flags ...string) {
	c.t.Helper()
	harness.Must(c.t, c.Apply(c.t.Context(), "", append(flags, "--filename", filepath.Join(layout.Checkout, "examples", path))...))
}

func serve(t *testing.T, address string, handler http.Handler) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	harness.Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
}

// publish starts a registry, pushes the built packages and returns their references.
func publish(t *testing.T) (provider, configuration string) {
	t.Helper()
	serve(t, registryAddress, registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	out, err := process.Output(process.Command(t.Context(), layout.Bin+"/xpkg", "push",
		layout.Root+"/xpkg/provider-libvirt-amd64.xpkg", layout.Root+"/xpkg/configuration-libvirt.xpkg"))
	if err != nil {
		t.Fatalf("push the packages that make e2e builds: %v", err)
	}
	provider, configuration, _ = strings.Cut(strings.TrimSpace(out), "\n")
	return provider, configuration
}

// mirrorFunction lets the package manager resolve the function with no internet. The package holds only
// metadata, since the function itself runs as a process.
func (c *cluster) mirrorFunction() {
	c.t.Helper()
	image, err := crane.Image(map[string][]byte{"package.yaml": []byte(`apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata: {name: function-go-templating}
spec: {capabilities: [composition]}
`)})
	harness.Must(c.t, err)
	harness.Must(c.t, crane.Push(image, registryAddress+"/mirror/crossplane-contrib/function-go-templating:v0.13.3"))
	c.apply(`apiVersion: pkg.crossplane.io/v1beta1
kind: ImageConfig
metadata: {name: mirror}
spec:
  matchImages: [{prefix: xpkg.crossplane.io}]
  rewriteImage: {prefix: "` + registryAddress + `/mirror"}`)
}

// connectFunction points the function that the package manager has installed at the local process.
func (c *cluster) connectFunction() {
	c.t.Helper()
	var revision string
	harness.Eventually(c.t, func() error {
		revision = c.kubectl("get", "functionrevisions", "--selector=pkg.crossplane.io/package="+templating, "--output=name")
		return harness.Contains(revision, templating)
	})
	c.kubectl("wait", revision, "--timeout=4m", "--for=jsonpath={.status.capabilities[0]}=composition")
	c.kubectl("patch", revision, "--subresource=status", "--type=merge", "--patch", fmt.Sprintf(`{"status": {"endpoint": %q}}`, c.FunctionEndpoint()))
}
