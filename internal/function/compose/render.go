package compose

import (
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// render gives the machine's resources.
func (m machine) render() Desired {
	desired := Desired{Volumes: m.volumes(), Snapshots: m.snapshots(), Schedule: m.schedule()}
	for key, volume := range desired.Volumes {
		if slices.Contains(m.paused, key) {
			volume.Spec.ManagementPolicies = observePolicies
		}
		p := *m.placement
		if own := m.observed.placementOf(key); own != nil && m.isOfAnotherRebuild(key) {
			// The placement of an earlier release lacks the image's name. Status still has it when a rebuild begins.
			if p.image = own.image; p.ImageName == "" && m.imageOfToken() == nil {
				p.ImageName = m.claim.Status.Image
			}
		}
		volume.seal(v1alpha1.VolumeGroupVersionKind.Kind, m.nameOf(key), p, m.claim)
		m.bringToMachine(key, volume)
	}
	for _, key := range m.dropped {
		delete(desired.Volumes, key)
	}
	if !slices.Contains(m.dropped, KeyMachine) {
		if desired.Domain = m.domain(); m.switching() {
			m.holdDisks(&desired.Domain.Spec.ForProvider, desired)
		} else if m.runsOnOldDisks() {
			desired.Domain.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
		}
		if slices.Contains(m.paused, KeyMachine) {
			desired.Domain.Spec.ManagementPolicies = observePolicies
		}
		desired.Domain.seal(v1alpha1.DomainGroupVersionKind.Kind, m.placement.Name, *m.placement, m.claim)
		_, desired.Domain.Annotations[v1alpha1.AnnotationClaim] = m.claim.Team()
		if tasks := m.claim.Tasks(); tasks != (Tasks{}) {
			desired.Domain.Annotations[AnnotationTasks] = sortedJSON(tasks)
		}
	}
	return desired
}

func (m machine) domain() *Resource[DomainParameters] {
	domain := &Resource[DomainParameters]{}
	domain.Spec.ForProvider = DomainParameters{Memory: m.spec.Memory, DomainParameters: v1alpha1.DomainParameters{
		VCPUs:        &m.spec.CPUs,
		PowerState:   m.spec.PowerState,
		RestartToken: m.spec.RestartToken,
		Disks:        m.disks(),
		Interfaces:   m.interfaces,
		FirstBoot:    v1alpha1.FirstBoot{CloudInit: m.cloudInit()},
	}}
	if firmware := m.placement.Firmware; firmware != "" {
		domain.Spec.ForProvider.Firmware = &v1alpha1.Firmware{Type: firmware}
	}
	if placement := (v1alpha1.Placement{SpreadGroup: m.spec.SpreadGroup, OnMove: m.spec.OnMove}); placement != (v1alpha1.Placement{}) && m.placement.HostGroup != "" {
		domain.Spec.ForProvider.Placement = &placement
	}
	if name := m.spec.ConsoleLogSecretName; name != "" {
		if !m.claim.IsInstance() {
			name = ConsoleLogSource(m.placement.Name)
		}
		domain.Spec.ForProvider.ConsoleLog = &v1alpha1.ConsoleLog{SecretName: name}
	}
	// An Instance's Domain writes the team's secret itself. A VirtualMachine's gets there through its composite.
	domain.Spec.WriteConnectionSecretToReference = &xpv2.LocalSecretReference{Name: m.placement.Name}
	if m.claim.IsInstance() {
		domain.Spec.WriteConnectionSecretToReference = m.spec.WriteConnectionSecretToRef
	}
	return domain
}
