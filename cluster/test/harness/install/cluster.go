// Package install gives a test an empty cluster on a host of its own, and installs packages there as users do:
// from a registry, with Crossplane's package manager. The rest of the lab is not touched.
package install

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	pkgv1 "github.com/crossplane/crossplane/apis/v2/pkg/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// Namespace is where Crossplane runs packages.
const Namespace = "crossplane-system"

// hostVariable has the host's name in the process that runs a test there.
const hostVariable = "LAB_TEST_HOST"

// Options say how a cluster differs from the usual one.
type Options struct {
	// Kubelet is for a test that joins a real node. Without it, the Cluster runs each package's pod as a process.
	Kubelet bool
}

// Cluster has Crossplane, its RBAC manager and an empty registry. It has no package, and no kind is activated.
type Cluster struct {
	controlplane.Cluster

	// Client also knows Crossplane's package kinds.
	Client client.WithWatch

	t *testing.T
	// pods are the running packages, by the name of their Deployment.
	pods map[string]Pod
	// addresses counts the loopback addresses that pods have taken.
	addresses int
}

// Run calls test with a new cluster. It starts the test binary again on a new host for that, so every port is
// free, qemu:///system is an empty libvirt, and all that the test starts ends with the host, even after a failure.
func Run(t *testing.T, options Options, test func(*Cluster)) {
	t.Helper()
	if host := os.Getenv(hostVariable); host != "" {
		test(start(t, host, options))
		return
	}
	self, err := os.Executable()
	harness.Must(t, err)
	h := harness.NewHost(t, harness.HostOptions{})
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	argv, err := h.Machine.Argv("env", hostVariable+"="+h.Machine.Name, "KUBECACHEDIR="+harness.Dir(t), self, "-test.v", "-test.run", only)
	harness.Must(t, err)
	t.Logf("The test's logs are .lab/log/%s-*.log", h.Machine.Name)
	var out strings.Builder
	cmd := process.Command(t.Context(), argv...)
	cmd.Stdout = io.MultiWriter(t.Output(), &out)
	cmd.Stderr = cmd.Stdout
	harness.Must(t, cmd.Run())
	if !strings.Contains(out.String(), "--- PASS: "+t.Name()+" ") {
		t.Fatal("the test did not run on its host")
	}
}

func start(t *testing.T, host string, options Options) *Cluster {
	t.Helper()
	c := &Cluster{
		Cluster: controlplane.Cluster{Prefix: host + "-", Dir: harness.Dir(t), BasePort: 7443, Pods: options.Kubelet},
		t:       t,
		pods:    map[string]Pod{},
	}
	c.startRegistry()
	c.Serve(layout.WWWAddress, http.FileServer(http.Dir(layout.WWW)))
	harness.Must(t, c.StartKubernetes(t.Context()))
	harness.Must(t, c.InstallCrossplane(t.Context()))
	var err error
	c.Client, err = harness.Connect(c.Cluster)
	harness.Must(t, err)
	harness.Must(t, pkgv1.AddToScheme(c.Client.Scheme()))

	// Crossplane calls functions with the certificate that it has issued to itself.
	certificates := harness.Dir(t)
	c.writeSecret("crossplane-tls-client", certificates)
	harness.Must(t, c.RunCrossplane(t.Context(), "--package-runtime=Deployment", "--tls-client-certs-dir="+certificates))
	harness.Must(t, process.Service{
		Name:  c.Prefix + "rbac-manager",
		Argv:  []string{"crossplane", "rbac", "start"},
		Env:   []string{"KUBECONFIG=" + c.Kubeconfig()},
		Ready: process.Answers("http://127.0.0.1:8080/metrics"),
	}.Start(t.Context()))
	c.Do("create", "serviceaccount", "crossplane", "--namespace", Namespace)
	c.Do("delete", "managedresourceactivationpolicy", "default")
	return c
}

// Do runs kubectl and returns its output, trimmed.
func (c *Cluster) Do(args ...string) string {
	c.t.Helper()
	out, err := c.Kubectl(c.t.Context(), "", args...)
	harness.Must(c.t, err)
	return strings.TrimSpace(out)
}

// Output runs a command on the host and returns its output, trimmed.
func (c *Cluster) Output(argv ...string) string {
	c.t.Helper()
	out, err := process.Output(process.Command(c.t.Context(), argv...))
	harness.Must(c.t, err)
	return strings.TrimSpace(out)
}

// ApplyText applies manifests.
func (c *Cluster) ApplyText(manifests string) {
	c.t.Helper()
	harness.Must(c.t, c.Apply(c.t.Context(), "---\n"+manifests, "--filename=-"))
}

// ApplyFile applies a file or a folder of the checkout.
func (c *Cluster) ApplyFile(path string) {
	c.t.Helper()
	harness.Must(c.t, c.Apply(c.t.Context(), "", "--filename", layout.Checkout+"/"+path))
}

// Await waits until objects, named as for kubectl, exist and have a condition.
func (c *Cluster) Await(condition string, what ...string) {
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

// Fetch waits until a URL on the host or one of its guests answers, and returns the page, trimmed.
func (c *Cluster) Fetch(url string) string {
	c.t.Helper()
	var page string
	harness.Eventually(c.t, func() (err error) {
		page, err = process.Output(process.Command(c.t.Context(), process.Answers(url)...))
		return err
	})
	return strings.TrimSpace(page)
}

// Serve serves HTTP on the host until the test ends.
func (c *Cluster) Serve(address string, handler http.Handler) {
	c.t.Helper()
	listener, err := new(net.ListenConfig).Listen(c.t.Context(), "tcp", address)
	harness.Must(c.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	c.t.Cleanup(server.Close)
}
