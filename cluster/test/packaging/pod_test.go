//go:build e2e

package packaging_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/node"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// withKubelet is set by make test-hosts. This test and the one with no kubelet need the same ports, so a run has one of them.
var withKubelet = os.Getenv("LAB_KUBELET") != ""

func TestPodUnderAKubeletServesAClaim(t *testing.T) {
	if !withKubelet {
		t.Skip("make test-hosts runs this test")
	}
	providerPackage, configurationPackage := publish(t)
	c := newCluster(t)
	c.startNode()
	const wwwAddress = node.Address + ":8880"
	serve(t, wwwAddress, http.FileServer(http.Dir(layout.WWW)))

	c.useHostSocket()
	c.kubectl("patch", "deploymentruntimeconfig/libvirt-host-socket", "--type=merge", "--patch",
		`{"spec": {"deploymentTemplate": {"spec": {"template": {"spec": {"nodeName": "`+node.Name+`"}}}}}}`)
	c.installProvider(providerPackage)
	c.await("Healthy", "provider/provider-libvirt")
	c.installConfiguration(configurationPackage)

	c.applyExample("platform/00-namespace.yaml")
	c.apply(localConfig)
	c.applyExample("platform/host.yaml")
	c.applyExample("platform/catalogue.yaml")
	c.apply(strings.Replace(read(t, "examples/platform/tiny.yaml"), layout.WWWAddress, wwwAddress, 1))
	c.serveClaim()

	if restarts := c.kubectl("get", "pods", "--namespace=crossplane-system", "--output=jsonpath={..restartCount}"); restarts != "0" {
		t.Errorf("the restart counts of the pods are %q, want one pod with none", restarts)
	}
	status := output(t, "sh", "-c", `for p in /proc/[0-9]*; do [ "$(readlink $p/exe)" != /provider ] || cat $p/status; done`)
	harness.Must(t, harness.Contains(status, "Uid:\t2000\t2000\t2000\t2000", "CapEff:\t0000000000000000"))
	logs, err := filepath.Glob(node.PodLogs + "/*/package-runtime/*.log")
	if err != nil || len(logs) != 1 {
		t.Fatalf("want the log of one container, have %v: %v", logs, err)
	}
	wantNothingForbidden(t, logs[0])
}

// startNode joins a kubelet to the cluster, and requires it to leave the machine's kernel settings as they are.
func (c *cluster) startNode() {
	t := c.t
	t.Helper()
	before := kernelSettings(t)
	n := &node.Node{Cluster: c.Cluster, PauseImage: publishPauseImage(t)}
	t.Cleanup(func() {
		harness.Must(t, n.Stop(context.WithoutCancel(t.Context())))
		if diff := cmp.Diff(before, kernelSettings(t)); diff != "" {
			t.Errorf("the machine's kernel settings changed (-before +after):\n%s", diff)
		}
	})
	harness.Must(t, n.Start(t.Context()))
	for _, setting := range node.KernelSettings() {
		if value, err := os.ReadFile(n.StandIn(setting)); err != nil || string(value) == node.Untouched {
			t.Errorf("the kubelet did not write to the stand-in for %s: %v", setting, err)
		}
	}
	harness.Must(t, c.StartPodControllers(t.Context()))
	// This does kube-proxy's work for the one Service that the provider calls.
	output(t, "ip", "address", "add", controlplane.ServiceAddress+"/32", "dev", "lo")
	relay(t, controlplane.ServiceAddress+":443", "127.0.0.1:"+strconv.Itoa(c.BasePort))
}

func kernelSettings(t *testing.T) map[string]string {
	t.Helper()
	values := map[string]string{}
	for _, setting := range node.KernelSettings() {
		value, err := os.ReadFile("/proc/sys/" + setting)
		harness.Must(t, err)
		values[setting] = string(value)
	}
	return values
}

// publishPauseImage builds the image that a kubelet would otherwise fetch from the internet.
func publishPauseImage(t *testing.T) string {
	t.Helper()
	dir := harness.Dir(t)
	gcc := process.Command(t.Context(), "gcc", "-static", "-x", "c", "-o", dir+"/pause", "-")
	gcc.Stdin = strings.NewReader("#include <unistd.h>\nint main(void) { for (;;) pause(); }\n")
	_, err := process.Output(gcc)
	harness.Must(t, err)
	output(t, "tar", "--create", "--file", dir+"/layer.tar", "--directory", dir, "pause")
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: []string{"/pause"}},
	})
	harness.Must(t, err)
	image, err = crane.Append(image, dir+"/layer.tar")
	harness.Must(t, err)
	reference := registryAddress + "/lab/pause:v1"
	harness.Must(t, crane.Push(image, reference))
	return reference
}

// relay passes TCP connections on until the test ends.
func relay(t *testing.T, from, to string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", from)
	harness.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(dst, src net.Conn) {
		defer dst.Close()
		_, _ = io.Copy(dst, src)
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			go pipe(near, far)
			go pipe(far, near)
		}
	}()
}
