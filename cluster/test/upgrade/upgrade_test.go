//go:build e2e

// Package upgrade_test has each earlier release make machines, and then upgrades its packages to the checkout's,
// as docs/install.md tells users to.
package upgrade_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/product"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/releases"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness/install"
)

const (
	testdata = "cluster/test/upgrade/testdata/"
	poolDir  = "/var/lib/libvirt/images/machines"
)

// site is an installation of an earlier release, with the machines of testdata.
type site struct {
	*install.Cluster

	t       *testing.T
	release releases.Release
	// current are the checkout's packages.
	current install.Packages
	// before is what the earlier release left.
	before snapshot
}

func TestUpgradeOfTheProviderAndLaterTheConfiguration(t *testing.T) {
	fromEachRelease(t, func(s *site) {
		s.upgradeProvider()
		s.AwaitPackages()
		s.wantNoChange("with the new provider and the old Compositions")

		s.SetFunction(s.current.Function)
		s.SetConfiguration(s.current.Configuration)
		s.finishUpgrade()
	})
}

// A tool that applies all manifests at once may change the Configuration first. That waits for the provider, and then all take over together.
func TestUpgradeOfAllPackagesTogether(t *testing.T) {
	fromEachRelease(t, func(s *site) {
		s.SetConfiguration(s.current.Configuration)
		harness.Eventually(s.t, func() error {
			return harness.Contains(s.Do("get", "configurations", "--output=jsonpath={..message}"), "incompatible dependencies", "provider-libvirt")
		})
		s.SetFunction(s.current.Function)
		s.upgradeProvider()
		s.finishUpgrade()
	})
}

// fromEachRelease runs an upgrade on a new site for each release. The machines must not notice it, and must be editable and deletable afterwards.
func fromEachRelease(t *testing.T, upgrade func(*site)) {
	t.Parallel()
	for _, release := range releases.All() {
		t.Run(release.Version, func(t *testing.T) {
			if _, err := os.Stat(release.Packages()); err != nil {
				t.Fatalf("the release is not built: run .lab/bin/lab prepare releases, in a clone that has the whole history: %v", err)
			}
			install.Run(t, install.Options{}, func(c *install.Cluster) {
				s := &site{Cluster: c, t: t, release: release}
				s.installRelease()
				// Crossplane installs the highest version of a dependency that it finds, so this comes second.
				s.current = s.Publish(layout.Packages)

				stopWatching := s.watchReadiness()
				upgrade(s)
				if lapses := stopWatching(); len(lapses) > 0 {
					t.Errorf("not Ready during the upgrade:\n%s", strings.Join(lapses, "\n"))
				}
				s.editMachines()
				s.deleteEverything()
			})
		})
	}
}

func (s *site) installRelease() {
	s.t.Helper()
	for _, function := range s.release.Functions {
		s.MirrorFunction(function.Package)
	}
	old := s.Publish(s.release.Packages())
	s.AllowHostSocket()
	s.InstallConfigurationAlone(old.Configuration)
	s.Pod(old.Provider)

	s.ApplyFile(testdata + "platform.yaml")
	s.ApplyFile(testdata + "claims.yaml")
	s.Await("Ready", "--namespace=team", "virtualmachine/web", "virtualmachine/archive", "instance/builder")
	s.awaitReady()
	// A guest's agent connects after its lease, and that changes the live XML.
	for _, domain := range s.names("list") {
		harness.Eventually(s.t, func() error { return harness.Contains(s.virsh("dumpxml", domain), "state='connected'") })
	}
	s.reconcileAll()
	s.before = s.snapshot()
	s.t.Logf("%s has made the machines; the snapshot has %d parts", s.release.Version, len(s.before))
}

// upgradeProvider says "providers", because kubectl takes "provider" for the category that provider configs are in.
func (s *site) upgradeProvider() {
	s.Do("patch", "providers", install.ProviderName, "--type=merge", "--patch", "spec: {package: "+s.current.Provider+"}")
}

// finishUpgrade follows a change of all three packages.
func (s *site) finishUpgrade() {
	s.t.Helper()
	s.AwaitPackages()
	harness.Eventually(s.t, func() error {
		for _, composite := range s.List(compositeKinds...) {
			if called := s.functionsOf(composite); !slices.Equal(called, []string{install.FunctionName}) {
				return fmt.Errorf("%s still calls %v", composite, called)
			}
		}
		return nil
	})
	s.ApplyFile(product.DeletionRules)
	for _, function := range s.release.Functions {
		s.Do("delete", "function", function.Name)
	}
	s.AwaitPackages()
	s.Pod(s.current.Function)
	s.wantNoChange("with all new packages")
}

// wantNoChange has the running provider and function reconcile everything, and then compares the site with what the release left.
func (s *site) wantNoChange(when string) {
	s.t.Helper()
	// AwaitPackages has seen the old provider end, so it is this one that answers.
	s.Pod(s.current.Provider)
	s.reconcileAll()
	if diff := cmp.Diff(s.before, s.snapshot()); diff != "" {
		s.t.Errorf("%s (-before +after):\n%s", when, diff)
	}
	s.t.Log("Compared the site " + when)
}

func (s *site) virsh(args ...string) string {
	s.t.Helper()
	return s.Output(append([]string{"virsh", "--quiet"}, args...)...)
}

// names runs one of virsh's list commands.
func (s *site) names(args ...string) []string {
	s.t.Helper()
	return strings.Fields(s.virsh(append(args, "--name")...))
}
