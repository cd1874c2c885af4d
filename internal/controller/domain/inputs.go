package domain

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/consolelog"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/firstboot"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/nic"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// inputs is the spec with all that it refers to looked up.
type inputs struct {
	render     domainxml.Input
	interfaces *nic.Plan
	firstBoot  *firstboot.Plan
	// volumes are by disk name.
	volumes map[string]*storage.Disk
	// resources are the Volumes that the spec refers to.
	resources map[hypervisor.VolumeID]*v1alpha1.Volume
	// absent are the volumes that cannot be located, and are not needed while their data is elsewhere.
	absent []absentVolume
	// consoleLog is the log that the record is to name.
	consoleLog consolelog.Log
}

type absentVolume struct {
	source string
	cause  error
}

func (e *external) resolve(ctx context.Context) (*inputs, error) {
	in := &inputs{volumes: map[string]*storage.Disk{}, resources: map[hypervisor.VolumeID]*v1alpha1.Volume{}, render: domainxml.Input{
		Name: e.Name, UUID: e.uuid(), LibvirtVersion: uint64(e.Conn.Facts().LibvirtVersion), Starting: e.step == start,
		Spec: e.spec, Adopted: e.state.Adopted, Slots: e.slots(), Volumes: map[string]domainxml.Volume{},
	}}
	if e.machine == nil {
		for _, disk := range e.cr.Status.AtProvider.Disks {
			in.render.LostTargets = append(in.render.LostTargets, disk.Target)
		}
	}
	var err error
	if in.render.Hardware, err = e.hardware(); err != nil {
		return nil, notready.Invalid("%v", err)
	}
	pools, err := e.locateVolumes(ctx, in)
	if err != nil {
		return nil, err
	}
	if in.interfaces, err = nic.Resolve(ctx, e.Session, e.cr, e.nicMachine()); err != nil {
		return nil, err
	}
	guest := firstboot.Guest{
		UUID: in.render.UUID, Hostname: nic.Hostname(e.cr), Arch: in.render.Hardware.Arch, VolumePools: pools,
		Links: in.interfaces.Links(), Pooled: in.interfaces.Pooled(), Adopted: e.state.Adopted,
	}
	if in.firstBoot, err = firstboot.Resolve(ctx, e.Session, e.spec.FirstBoot, guest); err != nil {
		return nil, err
	}
	in.render.Interfaces, in.render.FirstBootDisks, in.render.SysInfo = in.interfaces.Devices(), in.firstBoot.Disks(), in.firstBoot.SysInfo()

	if graphics := e.spec.Graphics; graphics != nil && graphics.PasswordSecretRef != nil {
		password, err := e.SecretKey(ctx, "graphics.passwordSecretRef", *graphics.PasswordSecretRef)
		if err != nil {
			return nil, err
		}
		// A Secret made from a file usually ends in a newline that nobody can type.
		in.render.GraphicsPassword = strings.TrimRight(string(password), "\r\n")
	}
	return in, e.resolveConsoleLog(ctx, in)
}

func (e *external) locateVolumes(ctx context.Context, in *inputs) (pools []string, err error) {
	for _, disk := range e.spec.Disks {
		if !hasVolume(disk) {
			continue
		}
		found, err := e.locate(ctx, in, disk)
		if from, moved := e.state.MovedVolumes[volumeDigest(disk)]; moved && notready.Is(err, v1alpha1.ReasonWaitingForDependency) {
			in.render.Volumes[disk.Name] = domainxml.Volume{Source: fileSource(from)}
			in.absent = append(in.absent, absentVolume{from, err})
			continue
		}
		if err != nil {
			return nil, err
		}
		pools = append(pools, found.ID.Pool)
		in.volumes[disk.Name] = found
		in.render.Volumes[disk.Name] = domainxml.Volume{
			Pool: found.ID.Pool, Name: found.ID.Name, Format: found.Format, Source: found.Source, BackingStore: found.BackingStore, Overlays: found.Overlays,
		}
	}
	return pools, nil
}

func (e *external) locate(ctx context.Context, in *inputs, disk v1alpha1.Disk) (*storage.Disk, error) {
	field := fmt.Sprintf("disks[%s].volume", disk.Name)
	volume, resource, err := e.ResolveVolume(ctx, field, originOf(disk))
	if err != nil {
		return nil, err
	}
	in.resources[volume.ID] = resource
	return e.Volumes().Disk(ctx, field, e.Name, volume, resource)
}

func originOf(disk v1alpha1.Disk) v1alpha1.VolumeOrigin {
	return v1alpha1.VolumeOrigin{VolumeRef: disk.VolumeRef, VolumeSelector: disk.VolumeSelector, Volume: disk.Volume}
}

func hasVolume(disk v1alpha1.Disk) bool {
	return disk.VolumeRef != nil || disk.VolumeSelector != nil || disk.Volume != nil
}

func fileSource(path string) *libvirtxml.DomainDiskSource {
	return &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path}}
}

// uuid is the machine's own. One that was undefined by hand gets its UUID back, by which libvirt finds its TPM state.
func (e *external) uuid() string {
	return cmp.Or(e.cr.Status.AtProvider.UUID, e.Owner.UUID())
}

// slots are from the record, or from status for a domain that was undefined by hand.
func (e *external) slots() map[string]domainxml.Slot {
	if e.machine != nil {
		return e.state.Disks
	}
	slots := map[string]domainxml.Slot{}
	for _, disk := range e.cr.Status.AtProvider.Disks {
		slots[disk.Name] = domainxml.Slot{Target: disk.Target}
	}
	return slots
}

func (e *external) hardware() (domainxml.Hardware, error) {
	facts, was := e.Conn.Facts(), e.cr.Status.AtProvider
	host := domainxml.Host{Arch: facts.Arch, Capabilities: facts.Capabilities, VirtType: e.VirtType}
	if e.Group != nil {
		host.CPUModel = e.Group.Spec.CPUModel
	}
	switch {
	case e.state.Adopted:
		return e.machine.definedHardware.Revise(host, e.spec)
	case e.machine != nil:
		return e.state.Hardware.Revise(host, e.spec)
	case was.Machine != "":
		// It was undefined by hand, and its record went with it.
		former, err := domainxml.Choose(host, &v1alpha1.DomainParameters{
			VirtType: was.VirtType, Arch: was.Arch, Machine: was.Machine, Firmware: &v1alpha1.Firmware{Type: was.Firmware},
		})
		former.CPUModel = was.DefaultCPUModel
		if was.Video == "" {
			former.Video = ""
		}
		if err == nil {
			return former.Revise(host, e.spec)
		}
	}
	return domainxml.Choose(host, e.spec)
}

func (e *external) nicMachine() nic.Machine {
	m := nic.Machine{UUID: e.uuid(), State: e.state.Interfaces, Adopted: e.state.Adopted, Starting: e.step == start}
	if e.machine != nil {
		m.Persistent, m.Live = e.machine.definedLinks, e.machine.liveLinks
		m.DefinedPorts, m.LivePorts = e.machine.definedPorts, e.machine.livePorts
	}
	return m
}

// hold keeps the volumes and networks as they were resolved, while the domain is defined, started or given them.
func (e *external) hold(ctx context.Context) (release func(), err error) {
	var writable, readOnly []*storage.Disk
	for name, disk := range e.inputs.volumes {
		if e.comparison.writable[name] {
			writable = append(writable, disk)
		} else {
			readOnly = append(readOnly, disk)
		}
	}
	releaseVolumes, err := e.Volumes().Hold(ctx, writable, readOnly)
	if err != nil {
		return nil, err
	}
	releaseNetworks, err := e.inputs.interfaces.Hold(ctx)
	if err != nil {
		releaseVolumes()
		return nil, err
	}
	return func() {
		releaseNetworks()
		releaseVolumes()
	}, nil
}
