//go:build e2e

package realhosts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const grubFile = layout.WWW + "/" + guest.GRUB

// The Composition is the installed one, with a catalogue of the test's own.
const (
	platformFormat = `
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: %[1]s}
spec: %[2]s
---
apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata: {name: %[1]s}
data:
  namespace: %[1]s
  locations:
    default: {providerConfig: %[8]s, pool: %[3]s, seedPool: %[4]q, networks: {default: {network: %[5]s}}, images: {cloud: {pool: %[6]s, volume: %[7]s}}}
`
	claimFormat = `
apiVersion: compute.libvirt.crossplane.io/v1alpha1
kind: VirtualMachine
metadata: {name: web, namespace: %[1]s}
spec:
  compositionRef: {name: %[1]s}
  image: cloud
  memory: 256Mi
  diskSize: 128Mi
  dataDisks: [{name: data, size: 8Mi, reclaimPolicy: Delete}]
  userData: Hello from %[1]s.
  writeConnectionSecretToRef: {name: web}
`
)

// wantClaimAnswers applies a claim whose disks go in the store's pool, asks its guest at the address in its secret, and deletes it.
func (s store) wantClaimAnswers(imagePool, image, seedPool string) {
	s.t.Helper()
	network := s.Network("lan")
	s.Create(network)
	kubectl := func(manifest string, args ...string) {
		_, err := s.TryKubectl(manifest, append(args, "--filename=-")...)
		harness.Must(s.t, err)
	}
	installed := s.Kubectl("get", "composition", "xvirtualmachines.compute.libvirt.crossplane.io", "--output=jsonpath={.spec}")
	composition := strings.Replace(installed, `"name":"libvirt-catalogue"`, `"name":"`+s.Namespace+`"`, 1)
	platform := fmt.Sprintf(platformFormat, s.Namespace, composition, s.pool.Name, seedPool, network.Name, imagePool, image, s.Config)
	kubectl(platform, "create")
	defer kubectl(platform, "delete")

	defer s.GuestSlots(1)()
	claim := fmt.Sprintf(claimFormat, s.Namespace)
	kubectl(claim, "create")
	defer kubectl(claim, "delete", "--wait=false", "--ignore-not-found")
	s.Eventually(func() error {
		secret, err := s.TrySecret("web")
		if err != nil {
			return err
		}
		page, err := s.TryPage(secret["ip"], "user-data")
		if err != nil {
			return err
		}
		return harness.Contains(page, "Hello from "+s.Namespace)
	})

	kubectl(claim, "delete", "--timeout=10m")
	for _, pool := range []string{s.pool.Name, imagePool, seedPool} {
		if pool == "" {
			continue
		}
		if left := s.Virsh("vol-list", pool); strings.Contains(left, "-web-") || strings.Contains(left, ".iso") {
			s.t.Errorf("the claim has left volumes in pool %s:\n%s", pool, left)
		}
	}
}

func (s store) wantClaimAnswersFromItsOwnPool() {
	s.t.Helper()
	s.wantClaimAnswers(s.pool.Name, s.ready("grub", from(harness.GRUBURL)).Name, "")
}

func TestClaimRunsInAFolderOfTheDebianHost(t *testing.T) {
	t.Parallel()
	newStore(t, harness.NewOn(t, harness.CephHost(t)), "dir", v1alpha1.PoolParameters{}).wantClaimAnswersFromItsOwnPool()
}

func TestClaimRunsOnTheStockHost(t *testing.T) {
	t.Run("dir", func(t *testing.T) {
		newStore(t, onStockHost(t), "dir", v1alpha1.PoolParameters{}).wantClaimAnswersFromItsOwnPool()
	})
	t.Run("LVM", func(t *testing.T) {
		s := newStore(t, onStockHost(t), "lvm",
			v1alpha1.PoolParameters{Type: v1alpha1.PoolLogical, Source: &v1alpha1.PoolSource{Name: host.VolumeGroup}})
		images := s.folder("images")
		s.wantClaimAnswers(images.pool.Name, images.ready("grub", from(harness.GRUBURL)).Name, "")
	})
	t.Run("NFS", func(t *testing.T) {
		s, _ := newNFS(t, host.NFSSquashedExport, "nobody")
		s.wantClaimAnswersFromItsOwnPool()
	})
}
