package domain

import (
	"cmp"
	"slices"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// reportMachine fills in what the host says. The addresses are left to package nic.
func (e *external) reportMachine() {
	status := &e.cr.Status.AtProvider
	observed := e.machine.observed.DeepCopy()
	observed.IP, observed.Interfaces, observed.PendingChanges = status.IP, status.Interfaces, status.PendingChanges
	observed.Move, observed.AssignedAddresses, observed.Autostart = status.Move, status.AssignedAddresses, new(e.machine.autostart)
	observed.State, observed.DefaultCPUModel = e.machine.state(), e.state.Hardware.CPUModel
	// A rebuilt cluster must list these even if the spec cannot be carried out, since the host may go down.
	if len(observed.AssignedAddresses) == 0 && e.standing == lifecycle.Ours {
		observed.AssignedAddresses = e.state.Interfaces.Addresses()
	}
	*status = *observed
	e.nameDisks(e.state.Disks)
}

func (m *machine) state() v1alpha1.DomainState {
	switch {
	case !m.active():
		return v1alpha1.DomainStopped
	case m.activity == hypervisor.Crashed:
		return v1alpha1.DomainCrashed
	case m.activity != hypervisor.Running:
		return v1alpha1.DomainPaused
	case !m.run.StoppingSince.IsZero():
		return v1alpha1.DomainStopping
	default:
		return v1alpha1.DomainRunning
	}
}

func (e *external) nameDisks(slots map[string]domainxml.Slot) {
	names := make(map[string]string, len(slots))
	for name, slot := range slots {
		names[slot.Target] = name
	}
	disks := e.cr.Status.AtProvider.Disks
	for i, disk := range disks {
		disks[i].Name = cmp.Or(names[disk.Target], domainxml.FirstBootField(disk.Target))
	}
}

// reportChanges says how the machine differs from the spec.
func (e *external) reportChanges() {
	c := e.comparison
	e.nameDisks(c.state.Disks)
	e.reportMoves(c.state)
	pending := slices.Concat(c.redefined, c.live.Changing(), c.live.Restart, c.dropped.Fields)
	if want := e.wantedAutostart(); want != e.machine.autostart {
		pending = append(pending, domainxml.FieldAutostart)
	}
	if power := e.power(); power != v1alpha1.PowerUnmanaged && (power == v1alpha1.PowerRunning) != e.machine.active() {
		pending = append(pending, domainxml.FieldPowerState)
	}
	slices.Sort(pending)
	e.cr.Status.AtProvider.PendingChanges = slices.Compact(pending)

	remedy := "give restartToken a new value, or set restartPolicy: Automatic"
	switch {
	case e.spec.PowerState == v1alpha1.PowerUnmanaged:
		remedy = "stop and start the domain on the host"
	case e.spec.RestartPolicy == v1alpha1.RestartAutomatic:
		remedy = "the guest is being restarted"
	}
	e.SetCondition(lifecycle.RestartRequired(c.live.Restart, remedy))
}

// reportAbsent clears what is no longer true. The hardware and the disks stay, so that the domain is defined again as it was.
func (e *external) reportAbsent() (details map[string]string) {
	status := &e.cr.Status.AtProvider
	if status.UUID == "" {
		return nil
	}
	status.State, status.IP, status.Interfaces, status.Graphics, status.PendingChanges = "", "", nil, nil, nil
	return map[string]string{}
}
