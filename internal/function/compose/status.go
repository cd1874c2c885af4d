package compose

import (
	"cmp"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// notMade is the size of a disk that does not exist yet.
const notMade Size = `"0"`

// unplacedStatus says that nothing is made, so that every field may be corrected.
func unplacedStatus(claim Claim) Status {
	status := Status{DiskSize: notMade, Applied: claim.Status.Applied, Restores: claim.Status.Restores, Rebuilds: claim.Status.Rebuilds}
	for _, disk := range claim.Spec.DataDisks {
		disk.Size = notMade
		status.DataDisks = append(status.DataDisks, disk)
	}
	return status
}

func (m machine) status(desired Desired, ready bool) Status {
	p := m.placement
	status := Status{DiskSize: m.sizeOnHost(m.key(keyRoot)), Applied: m.claim.Status.Applied, Snapshots: m.snapshotStatus()}
	status.Restores = remember(m, m.claim.Status.Restores, ptr.Deref(m.spec.RestoreFrom, RestoreFrom{}))
	status.Rebuilds = remember(m, m.claim.Status.Rebuilds, m.spec.RebuildToken)
	if schedule := m.observed.Schedule; schedule != nil {
		status.Backups = schedule.Status.Snapshots
	}
	if ready {
		status.Applied = &m.spec.Settings
	}
	// Without the names in the placement, a correction could not be told from what was asked at first.
	if !m.noImage && (p.ImageName == "" || m.observed.anyMade(m.imageUsers()...)) {
		status.Image = cmp.Or(p.ImageName, m.spec.Image)
	}
	if p.LocationName == "" || m.observed.anyMade(m.observed.keys()...) {
		status.Location = cmp.Or(p.LocationName, m.spec.Location)
	}
	for _, key := range sortedKeys(desired.Volumes) {
		name, isData := key.dataDisk()
		if !isData {
			continue
		}
		// Retain is reported only once it is in effect. Admission relies on that.
		// During a restore a disk has several Volumes.
		i := slices.IndexFunc(status.DataDisks, func(disk DataDisk) bool { return disk.Name == name })
		if i < 0 {
			i, status.DataDisks = len(status.DataDisks), append(status.DataDisks, DataDisk{Name: name, Size: m.sizeOnHost(m.key(key.disk())), ReclaimPolicy: Retain})
		}
		if slices.Contains(slices.Concat(desired.Volumes[key].Spec.ManagementPolicies, m.observed.state(key).policies), xpv2.ManagementActionAll) {
			status.DataDisks[i].ReclaimPolicy = Delete
		}
	}
	if domain := m.observed.Domain; domain != nil {
		status.IP, status.State, status.Host = domain.Status.AtProvider.IP, domain.Status.AtProvider.State, domain.Status.AtProvider.Host
		status.RestartRequired, status.PendingChanges = m.restartRequired(), m.pendingChanges()
	}
	return status
}

// sizeOnHost is empty while the size of a disk that may exist is not known.
func (m machine) sizeOnHost(key Key) Size {
	if !m.observed.state(key).made {
		return notMade
	}
	if capacity := m.observed.Volumes[key].Status.AtProvider.Capacity; capacity != "" {
		return sizeOf(capacity)
	}
	return ""
}

func (m machine) restartRequired() bool {
	domain := m.observed.Domain
	return domain != nil && domain.Status.GetCondition(v1alpha1.TypeRestartRequired).Status == corev1.ConditionTrue
}

// pendingChanges are the claim's fields that wait for a restart.
func (m machine) pendingChanges() []string {
	if !m.restartRequired() {
		return nil
	}
	var fields []string
	for _, field := range m.observed.Domain.Status.AtProvider.PendingChanges {
		if field != "powerState" && field != "autostart" {
			fields = append(fields, claimField(field))
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// claimFields name the claim's field behind each of a Domain's, by how the latter begins.
var claimFields = []struct{ domain, claim string }{
	{"vcpus", "cpus"},
	{"maxVcpus", "cpus"},
	{"memory", "memory"},
	{"maxMemory", "memory"},
	{"disks", "dataDisks"},
	{"interfaces[" + interfaceName + "].addresses", "address"},
	{"interfaces[" + interfaceName + "]", "network"},
	{"interfaces[", "extraNetworks"},
	{"interfaces", "network"},
	{"consoleLog", "consoleLogSecretName"},
	{"cloudInit", "userData"},
}

// claimField is "platform" for a change that no field of the claim asked for.
func claimField(domainField string) string {
	for _, field := range claimFields {
		if strings.HasPrefix(domainField, field.domain) && !strings.HasPrefix(domainField, "disks[root]") {
			return field.claim
		}
	}
	return "platform"
}
