//go:build e2e

// Package packaging_test installs the built packages with Crossplane's package manager, in an empty cluster.
package packaging_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness/install"
)

const localConfig = `apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: default}
spec: {uri: "qemu:///system", allowedNamespaces: [libvirt-machines], virtType: qemu}`

func TestPackagesInstallAndServeAClaim(t *testing.T) {
	install.Run(t, install.Options{}, func(c *install.Cluster) {
		packages := c.Publish(layout.Packages)
		installProviderWithOnlyStorage(t, c, packages.Provider)

		c.SetConfiguration(packages.Configuration)
		c.AwaitConfiguration()
		wantManagedKinds(t, c, "domains", "networks", "pools", "snapshots", "volumes")
		const want = "provider-libvirt " + install.FunctionName
		if got := c.Do("get", "providers,functions", "--output=jsonpath={.items[*].metadata.name}"); got != want {
			t.Errorf("the installed dependencies are %q, want %q", got, want)
		}
		c.ApplyFile("examples/platform")
		// The deletion rules are left out here: the provider must work, and log no refusal, without their role.
		serveClaim(t, c)

		provider, function := c.Pod(packages.Provider), c.Pod(packages.Function)
		for _, pod := range []install.Pod{provider, function} {
			if version := c.Output(append(pod.Entrypoint, "--version")...); version != packages.Version {
				t.Errorf("%s --version prints %q, want %q", pod.Name, version, packages.Version)
			}
		}
		wantUnprivileged(t, c)
		wantReadOnlyRoot(t, function)
		wantNothingForbidden(t, readLog(t, provider.LogPath()))
		wantFlagsDocumented(t, c, provider)
		wantDocumentedMetrics(t, c, provider)
		serveClaimThatNeedsTheRules(t, c)
	})
}

func installProviderWithOnlyStorage(t *testing.T, c *install.Cluster, reference string) {
	t.Helper()
	c.AllowHostSocket()
	c.SetProvider("provider-libvirt", reference)
	c.ApplyText(`apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata: {name: storage}
spec: {activate: [pools.libvirt.m.crossplane.io, volumes.libvirt.m.crossplane.io]}`)
	c.AwaitPackages()

	c.ApplyFile("examples/platform/00-namespace.yaml")
	c.ApplyText(localConfig)
	c.ApplyText(`apiVersion: libvirt.m.crossplane.io/v1alpha1
kind: Pool
metadata: {name: machines, namespace: libvirt-machines}
spec: {forProvider: {path: /var/lib/libvirt/images/machines}}`)
	c.ApplyFile("examples/platform/tiny.yaml")
	c.Await("Ready", "--namespace=libvirt-machines", "pool/machines", "volume/tiny")
	wantManagedKinds(t, c, "pools", "volumes")
}

// serveClaim applies the demo's claim, fetches a page from its guest, and deletes it.
func serveClaim(t *testing.T, c *install.Cluster) {
	t.Helper()
	c.ApplyFile("examples/claims/tiny.yaml")
	c.Await("Ready", "--namespace=demo", "virtualmachine/web")
	ip := c.Do("get", "secret/web", "--namespace=demo", "--template={{.data.ip | base64decode}}")
	harness.Must(t, harness.Contains(c.Fetch("http://"+ip+"/user-data"), "Hello from a VirtualMachine claim."))

	c.Do("delete", "virtualmachine/web", "--namespace=demo", "--timeout=4m")
	if left := c.Output("virsh", "list", "--all", "--name") + c.Output("ls", "/var/lib/libvirt/images/machines"); left != "tiny" {
		t.Errorf("the host has %q, want only the image tiny", left)
	}
}

// serveClaimThatNeedsTheRules shows that the role in the deletion rules is needed for a Service and for protection, and is enough.
func serveClaimThatNeedsTheRules(t *testing.T, c *install.Cluster) {
	t.Helper()
	const claim = `apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: VirtualMachine
metadata: {name: kept, namespace: demo}
spec: {image: tiny, powerState: Stopped, deletionProtection: true, serviceName: %s}`
	c.ApplyText(fmt.Sprintf(claim, "first"))
	harness.Eventually(t, func() error {
		return harness.Contains(c.Do("get", "virtualmachine/kept", "--namespace=demo", "--output=wide"), "deletionProtection", "not in effect", "deletion.yaml")
	})
	c.ApplyFile(product.DeletionRules)
	for _, service := range []string{"second", "third"} {
		c.ApplyText(fmt.Sprintf(claim, service))
		c.Await("Ready", "--namespace=demo", "virtualmachine/kept")
		if got := c.Do("get", "services", "--namespace=demo", "--output=name"); got != "service/"+service {
			t.Errorf("the Services are %q, want only %s", got, service)
		}
	}
}

func wantManagedKinds(t *testing.T, c *install.Cluster, want ...string) {
	t.Helper()
	served := c.Do("api-resources", "--categories=managed", "--output=name")
	got := strings.Fields(strings.ReplaceAll(served, ".libvirt.m.crossplane.io", ""))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("managed kinds (-want +got):\n%s", diff)
	}
}

// wantUnprivileged requires the provider and the function to run as Crossplane's user, with no capability.
func wantUnprivileged(t *testing.T, c *install.Cluster) {
	t.Helper()
	for _, program := range []string{"provider", "function"} {
		status := c.Output("sh", "-c", `for p in /proc/[0-9]*; do case $(readlink $p/exe) in */$0) cat $p/status;; esac; done`, program)
		if err := harness.Contains(status, "Uid:\t2000\t2000\t2000\t2000", "CapEff:\t0000000000000000"); err != nil {
			t.Errorf("the %s: %v", program, err)
		}
	}
}

func wantReadOnlyRoot(t *testing.T, pod install.Pod) {
	t.Helper()
	handle, err := pod.Handle()
	harness.Must(t, err)
	if err := os.WriteFile(fmt.Sprintf("/proc/%d/root/probe", handle.PID), nil, 0o600); !errors.Is(err, syscall.EROFS) {
		t.Errorf("a write to the root of %s gave %v, want %v", pod.Name, err, syscall.EROFS)
	}
}

func readLog(t *testing.T, path string) string {
	t.Helper()
	log, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(log)
}

func wantNothingForbidden(t *testing.T, log string) {
	t.Helper()
	for line := range strings.Lines(log) {
		if strings.Contains(line, "forbidden") {
			t.Errorf("the provider needs more than the RBAC manager grants: %s", line)
		}
	}
}

func wantFlagsDocumented(t *testing.T, c *install.Cluster, provider install.Pod) {
	t.Helper()
	help := c.Output(append(provider.Entrypoint, "run", "--help")...)
	flags := slices.DeleteFunc(matches(`(?m)^ +(?:-., )?(--[a-z-]+)`, help), func(flag string) bool { return flag == "--help" })
	if diff := cmp.Diff(flags, matches("(?m)^\\| `(--[a-z-]+)`", read(t, "docs/operations.md"))); diff != "" {
		t.Errorf("flags (-provider +docs/operations.md):\n%s", diff)
	}
}

func wantDocumentedMetrics(t *testing.T, c *install.Cluster, provider install.Pod) {
	t.Helper()
	names := matches(`((?:provider_libvirt|crossplane)_\w+?)(?:_bucket)?\b`, read(t, "docs/operations.md")+read(t, "examples/operations/alerts.rules.yml"))
	// These appear only with the first call that fails, a HostGroup, a running machine, a move or a SnapshotSchedule.
	names = slices.DeleteFunc(names, regexp.MustCompile(`^provider_libvirt_(call_errors_total|group_|tenant_|backup_|machine_|move)`).MatchString)
	harness.Eventually(t, func() error {
		return harness.Contains(c.Fetch(provider.MetricsURL), names...)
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
