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

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/controlplane"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/node"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness/install"
)

func TestPodsUnderAKubeletServeAClaim(t *testing.T) {
	if os.Getenv("LAB_KUBELET") == "" {
		t.Skip("make test-hosts runs this test")
	}
	install.Run(t, install.Options{Kubelet: true}, func(c *install.Cluster) {
		packages := c.Publish(layout.Packages)
		startNode(t, c)
		const wwwAddress = node.Address + ":8880"
		c.Serve(wwwAddress, http.FileServer(http.Dir(layout.WWW)))

		c.AllowHostSocket()
		// The lab has no scheduler, so each pod names its node.
		for config, podSpec := range map[string]string{
			install.HostSocket: "{nodeName: " + node.Name + "}",
			"default":          "{nodeName: " + node.Name + ", containers: [{name: package-runtime}]}",
		} {
			c.Do("patch", "deploymentruntimeconfig", config, "--type=merge", "--patch",
				"spec: {deploymentTemplate: {spec: {selector: {}, template: {spec: "+podSpec+"}}}}")
		}
		c.InstallConfigurationAlone(packages.Configuration)
		c.ApplyFile(product.DeletionRules)
		c.Resolve(install.FunctionName, c.Do("get", "pods", "--namespace", install.Namespace,
			"--selector=pkg.crossplane.io/function", "--output=jsonpath={.items[0].status.podIP}"))

		c.ApplyFile("examples/platform/00-namespace.yaml")
		c.ApplyText(localConfig)
		// The pod can start before the RBAC manager has made its role, so what it logs until it works is left out.
		c.Await("Ready", "clusterproviderconfig/default")
		logs, err := filepath.Glob(node.PodLogs + "/*provider*/package-runtime/*.log")
		if err != nil || len(logs) != 1 {
			t.Fatalf("want the log of one provider, have %v: %v", logs, err)
		}
		startup := readLog(t, logs[0])

		c.ApplyFile("examples/platform/host.yaml")
		c.ApplyFile("examples/platform/catalogue.yaml")
		c.ApplyText(strings.Replace(read(t, "examples/platform/tiny.yaml"), layout.WWWAddress, wwwAddress, 1))
		serveClaim(t, c)

		if restarts := c.Do("get", "pods", "--namespace", install.Namespace, "--output=jsonpath={..restartCount}"); restarts != "0 0" {
			t.Errorf("the restart counts of the pods are %q, want two pods with none", restarts)
		}
		wantUnprivileged(t, c)
		wantNothingForbidden(t, strings.TrimPrefix(readLog(t, logs[0]), startup))
	})
}

// startNode joins a kubelet to the cluster, and requires it to leave the machine's kernel settings as they are.
func startNode(t *testing.T, c *install.Cluster) {
	t.Helper()
	before := kernelSettings(t)
	n := &node.Node{Cluster: c.Cluster, PauseImage: publishPauseImage(t, c)}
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
	c.Output("ip", "address", "add", controlplane.ServiceAddress+"/32", "dev", "lo")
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
func publishPauseImage(t *testing.T, c *install.Cluster) string {
	t.Helper()
	dir := harness.Dir(t)
	gcc := process.Command(t.Context(), "gcc", "-static", "-x", "c", "-o", dir+"/pause", "-")
	gcc.Stdin = strings.NewReader("#include <unistd.h>\nint main(void) { for (;;) pause(); }\n")
	_, err := process.Output(gcc)
	harness.Must(t, err)
	reference := layout.RegistryPath + "/pause:v1"
	c.PushImage(reference, dir+"/pause")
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
