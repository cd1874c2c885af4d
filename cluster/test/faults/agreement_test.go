//go:build e2e

package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/utils/ptr"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// An account is what a host holds, one fact a line.
type account []string

func (a *account) add(format string, args ...any) { *a = append(*a, fmt.Sprintf(format, args...)) }

// wantAgreement requires a host to hold what these Ready resources declare, once each, and nothing else but the foreign files.
func wantAgreement(t *testing.T, e *harness.Env, resources []harness.Managed, foreign ...string) {
	t.Helper()
	var declared account
	for _, resource := range resources {
		declared.declare(resource)
	}
	if diff := cmp.Diff(declared, survey(t, e, foreign), cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("cluster and host disagree (-cluster +host):\n%s", diff)
	}
}

// views are the flags that show a running object's live and stored definitions.
var views = map[string][]string{"live": nil, "stored": {"--inactive"}}

func (a *account) declare(resource harness.Managed) {
	switch r := resource.(type) {
	case *v1alpha1.Pool:
		a.add("pool %s active, autostart %t", r.Name, ptr.Deref(r.Spec.ForProvider.Autostart, true))
	case *v1alpha1.Volume:
		a.add("volume %s of %d bytes", r.Status.AtProvider.Path, sizeOf(r))
	case *v1alpha1.Network:
		a.add("network %s active, autostart %t", r.Name, ptr.Deref(r.Spec.ForProvider.Autostart, true))
		for view := range views {
			for _, entry := range ptr.Deref(r.Spec.ForProvider.DNS, v1alpha1.NetworkDNS{}).Hosts {
				a.add("%s network %s resolves %s", view, r.Name, entry.IP)
			}
		}
	case *v1alpha1.Domain:
		a.declareDomain(r)
	}
}

// sizeOf is the declared size of a volume, or that of the image it comes from.
func sizeOf(volume *v1alpha1.Volume) int64 {
	if capacity := volume.Spec.ForProvider.Capacity; capacity != nil {
		return capacity.Value()
	}
	return imageSize
}

func (a *account) declareDomain(domain *v1alpha1.Domain) {
	spec := domain.Spec.ForProvider
	a.add("domain %s running %t", domain.Name, spec.PowerState != v1alpha1.PowerStopped)
	for view := range views {
		a.add("%s domain %s has %d vCPUs and %d disks", view, domain.Name, ptr.Deref(spec.VCPUs, 1), len(spec.Disks)+1)
		nic := spec.Interfaces[0]
		a.add("%s network %s reserves %s", view, nic.NetworkRef.Name, nic.Addresses[0])
		a.add("%s network %s resolves %s", view, nic.NetworkRef.Name, nic.Addresses[0])
	}
}

func survey(t *testing.T, e *harness.Env, foreign []string) account {
	t.Helper()
	var found account
	undeclared := append(found.surveyDomains(e), foreign...)
	for line := range strings.Lines(e.Virsh("net-list", "--all")) {
		columns := strings.Fields(line)
		found.add("network %s %s, autostart %t", columns[0], columns[1], columns[2] == "yes")
		found.surveyNetwork(e, columns[0])
	}
	for line := range strings.Lines(e.Virsh("pool-list", "--all")) {
		columns := strings.Fields(line)
		found.add("pool %s %s, autostart %t", columns[0], columns[1], columns[2] == "yes")
		var pool libvirtxml.StoragePool
		harness.Must(t, pool.Unmarshal(e.Virsh("pool-dumpxml", columns[0])))
		files, err := os.ReadDir(pool.Target.Path)
		harness.Must(t, err)
		for _, file := range files {
			if path := filepath.Join(pool.Target.Path, file.Name()); !slices.Contains(undeclared, path) {
				found.add("volume %s of %d bytes", path, virtualSize(t, e, path))
			}
		}
	}
	return found
}

// surveyDomains returns the generated disks that a domain names. They are its only read-only ones.
func (a *account) surveyDomains(e *harness.Env) (generated []string) {
	running := strings.Fields(e.Virsh("list", "--name"))
	for name := range strings.FieldsSeq(e.Virsh("list", "--all", "--name")) {
		a.add("domain %s running %t", name, slices.Contains(running, name))
		for view, flags := range views {
			domain := e.DomainXML(name, flags...)
			vcpus := domain.VCPU.Current
			if vcpus == 0 {
				vcpus = domain.VCPU.Value
			}
			a.add("%s domain %s has %d vCPUs and %d disks", view, name, vcpus, len(domain.Devices.Disks))
			for _, disk := range domain.Devices.Disks {
				if _, err := os.Stat(disk.Source.File.File); err != nil {
					a.add("%s domain %s lacks a disk: %v", view, name, err)
				}
				if disk.ReadOnly != nil {
					generated = append(generated, disk.Source.File.File)
				}
			}
		}
	}
	return generated
}

func (a *account) surveyNetwork(e *harness.Env, name string) {
	for view, flags := range views {
		network := e.NetworkXML(name, flags...)
		for _, entry := range network.IPs[0].DHCP.Hosts {
			a.add("%s network %s reserves %s", view, name, entry.IP)
		}
		for _, entry := range ptr.Deref(network.DNS, libvirtxml.NetworkDNS{}).Host {
			a.add("%s network %s resolves %s", view, name, entry.IP)
		}
	}
}

func virtualSize(t *testing.T, e *harness.Env, path string) int64 {
	t.Helper()
	var info struct {
		Size int64 `json:"virtual-size"`
	}
	harness.Must(t, json.Unmarshal([]byte(e.Run("qemu-img", "info", "--force-share", "--output=json", path)), &info))
	return info.Size
}

// addDNSHost is a change that a running network takes live.
func addDNSHost(network *v1alpha1.Network) {
	spec := &network.Spec.ForProvider
	spec.DNS = new(ptr.Deref(spec.DNS, v1alpha1.NetworkDNS{}))
	n := len(spec.DNS.Hosts)
	spec.DNS.Hosts = append(spec.DNS.Hosts, v1alpha1.DNSHost{IP: addressIn(network, 130+n), Hostnames: []v1alpha1.DNSName{v1alpha1.DNSName(fmt.Sprint("name", n))}})
}
