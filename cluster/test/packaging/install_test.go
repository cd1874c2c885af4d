//go:build e2e

package packaging_test

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/process"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const platformNamespace = "--namespace=libvirt-machines"

const localConfig = `apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: default}
spec: {uri: "qemu:///system", allowedNamespaces: [libvirt-machines], virtType: qemu}`

func TestPackagesInstallAndServeAClaim(t *testing.T) {
	if withKubelet {
		t.Skip("make test runs this test")
	}
	providerPackage, configurationPackage := publish(t)
	serve(t, layout.WWWAddress, http.FileServer(http.Dir(layout.WWW)))
	c := newCluster(t)

	provider := c.installProviderWithOnlyStorage(providerPackage)
	if version := output(t, append(provider.entrypoint, "--version")...); !strings.HasSuffix(providerPackage, ":"+version) {
		t.Errorf("--version prints %q in the package %s", version, providerPackage)
	}
	c.installConfiguration(configurationPackage)
	c.applyExample("platform")
	c.serveClaim()

	wantNothingForbidden(t, provider.LogPath())
	wantFlagsDocumented(t, provider)
	wantDocumentedMetrics(t)
}

func wantNothingForbidden(t *testing.T, logPath string) {
	t.Helper()
	log, err := os.ReadFile(logPath)
	harness.Must(t, err)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, "forbidden") {
			t.Errorf("the provider needs more than the RBAC manager grants: %s", line)
		}
	}
}

func (c *cluster) useHostSocket() {
	// libvirt refuses a local client whose user it cannot name. This host has an /etc of its own.
	output(c.t, "groupadd", "--non-unique", "--gid=2000", "provider-libvirt")
	output(c.t, "useradd", "--non-unique", "--uid=2000", "--gid=2000", "--system", "--no-log-init", "provider-libvirt")
	c.applyExample("operations/host-socket.yaml")
}

func (c *cluster) installProvider(reference string) {
	c.apply(`apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata: {name: provider-libvirt}
spec: {package: "` + reference + `", runtimeConfigRef: {name: libvirt-host-socket}}`)
}

func (c *cluster) installProviderWithOnlyStorage(reference string) pod {
	c.useHostSocket()
	c.installProvider(reference)
	c.apply(`apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata: {name: storage}
spec: {activate: [pools.libvirt.m.crossplane.io, volumes.libvirt.m.crossplane.io]}`)
	provider := c.runProvider("--leader-election", "--deny-networks=link-local")
	c.await("Healthy", "provider/provider-libvirt")

	c.applyExample("platform/00-namespace.yaml")
	c.apply(localConfig)
	c.apply(`apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Pool
metadata: {name: machines, namespace: libvirt-machines}
spec: {forProvider: {path: /var/lib/libvirt/images/machines}}`)
	c.applyExample("platform/tiny.yaml")
	c.await("Ready", platformNamespace, "pool/machines", "volume/tiny")
	c.wantManagedKinds("pools", "volumes")
	return provider
}

func (c *cluster) installConfiguration(reference string) {
	c.mirrorFunction()
	c.apply(`apiVersion: pkg.crossplane.io/v1
kind: Configuration
metadata: {name: configuration-libvirt}
spec: {package: "` + reference + `"}`)
	c.await("Healthy", "configuration/configuration-libvirt")
	c.connectFunction()
	c.await("Established", "managedresourcedefinitions,xrd", "--all")
	c.await("Offered", "xrd/xvirtualmachines.compute.libvirt.crossplane.io")
	c.wantManagedKinds("domains", "networks", "pools", "volumes")
	harness.Must(c.t, c.StartControllers(c.t.Context()))
}

func (c *cluster) serveClaim() {
	c.applyExample("claims/tiny.yaml")
	c.await("Ready", "--namespace=demo", "virtualmachine/web")
	ip, err := base64.StdEncoding.DecodeString(c.kubectl("get", "secret/web", "--namespace=demo", "--output=jsonpath={.data.ip}"))
	harness.Must(c.t, err)
	harness.Eventually(c.t, func() error {
		page, err := process.Output(process.Command(c.t.Context(), process.Answers("http://"+string(ip)+"/user-data")...))
		if err != nil {
			return err
		}
		return harness.Contains(page, "Hello from a VirtualMachine claim.")
	})

	c.kubectl("delete", "virtualmachine/web", "--namespace=demo", "--timeout=4m")
	if left := output(c.t, "virsh", "list", "--all", "--name") + output(c.t, "ls", "/var/lib/libvirt/images/machines"); left != "tiny" {
		c.t.Errorf("the host has %q, want only the image tiny", left)
	}
}

func (c *cluster) wantManagedKinds(want ...string) {
	c.t.Helper()
	served := c.kubectl("api-resources", "--categories=managed", "--output=name")
	got := strings.Fields(strings.ReplaceAll(served, ".libvirt.m.crossplane.io", ""))
	if diff := cmp.Diff(want, got); diff != "" {
		c.t.Errorf("managed kinds (-want +got):\n%s", diff)
	}
}

func wantFlagsDocumented(t *testing.T, provider pod) {
	t.Helper()
	help := output(t, append(provider.entrypoint, "run", "--help")...)
	flags := slices.DeleteFunc(matches(`(?m)^ +(?:-., )?(--[a-z-]+)`, help), func(flag string) bool { return flag == "--help" })
	if diff := cmp.Diff(flags, matches("(?m)^\\| `(--[a-z-]+)`", read(t, "docs/operations.md"))); diff != "" {
		t.Errorf("flags (-provider +docs/operations.md):\n%s", diff)
	}
}

func wantDocumentedMetrics(t *testing.T) {
	t.Helper()
	names := matches(`((?:provider_libvirt|crossplane)_\w+?)(?:_bucket)?\b`, read(t, "docs/operations.md")+read(t, "examples/operations/alerts.rules.yml"))
	// This one appears only with the first call that fails.
	names = slices.DeleteFunc(names, func(name string) bool { return name == "provider_libvirt_call_errors_total" })
	harness.Eventually(t, func() error {
		return harness.Contains(output(t, process.Answers("http://"+layout.ProviderMetricsAddress+"/metrics")...), names...)
	})
}

// matches returns what a pattern's group matches, sorted and once each.
func matches(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(layout.Checkout, path))
	harness.Must(t, err)
	return string(text)
}

func output(t *testing.T, argv ...string) string {
	t.Helper()
	out, err := process.Output(process.Command(t.Context(), argv...))
	harness.Must(t, err)
	return strings.TrimSpace(out)
}
