package hypervisor

import (
	"context"
	"fmt"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// This file has the questions that decide whether a domain can be on another host.

// PortableDomainXML reads a domain's XML as another host can take it, with the graphics password.
func (c *Conn) PortableDomainXML(ctx context.Context, d Domain, live bool) (string, error) {
	if live {
		return c.domainXML(ctx, d, libvirt.DomainXMLMigratable)
	}
	return c.domainXML(ctx, d, libvirt.DomainXMLMigratable|libvirt.DomainXMLInactive)
}

// HasSnapshots says whether libvirt keeps notes of a domain's snapshots or checkpoints.
func (c *Conn) HasSnapshots(ctx context.Context, d Domain) (bool, error) {
	return read(ctx, c, "DomainSnapshotNum", func(l *libvirt.Libvirt) (bool, error) {
		if snapshots, err := l.DomainSnapshotNum(d.handle, 0); snapshots > 0 || err != nil {
			return snapshots > 0, err
		}
		_, checkpoints, err := l.DomainListAllCheckpoints(d.handle, 0, 0)
		return checkpoints > 0, err
	})
}

// Platform is what decides which CPUs a host can give a guest.
type Platform struct {
	Arch, Machine, VirtType string
}

// HostModel describes the CPU that a guest gets which asks for the host's own. It is nil if libvirt cannot tell.
func (c *Conn) HostModel(ctx context.Context, p Platform) (*libvirtxml.DomainCPU, error) {
	text, err := read(ctx, c, "ConnectGetDomainCapabilities", func(l *libvirt.Libvirt) (string, error) {
		return l.ConnectGetDomainCapabilities(nil, libvirt.OptString{p.Arch}, libvirt.OptString{p.Machine}, libvirt.OptString{p.VirtType}, 0)
	})
	if err != nil {
		return nil, err
	}
	var caps libvirtxml.DomainCaps
	if err := caps.Unmarshal(text); err != nil || caps.CPU == nil {
		return nil, err
	}
	for _, mode := range caps.CPU.Modes {
		if mode.Name != "host-model" || len(mode.Models) == 0 {
			continue
		}
		cpu := &libvirtxml.DomainCPU{Mode: "custom", Match: "exact", Vendor: mode.Vendor, Model: &libvirtxml.DomainCPUModel{Value: mode.Models[0].Name}}
		for _, feature := range mode.Features {
			cpu.Features = append(cpu.Features, libvirtxml.DomainCPUFeature{Policy: feature.Policy, Name: feature.Name})
		}
		return cpu, nil
	}
	return nil, nil
}

// LacksOfCPU says what the host lacks to give a guest that CPU. It is empty if it lacks nothing, or cannot compare.
func (c *Conn) LacksOfCPU(ctx context.Context, p Platform, cpu *libvirtxml.DomainCPU) (string, error) {
	xml, err := cpu.Marshal()
	if err != nil {
		return "", fmt.Errorf("render a CPU: %w", err)
	}
	return read(ctx, c, "ConnectCompareHypervisorCPU", func(l *libvirt.Libvirt) (string, error) {
		_, err := l.ConnectCompareHypervisorCPU(nil, libvirt.OptString{p.Arch}, libvirt.OptString{p.Machine}, libvirt.OptString{p.VirtType},
			xml, uint32(libvirt.ConnectCompareCPUFailIncompatible))
		if IsRefused(err) && !hasCode(err, libvirt.ErrNoSupport, libvirt.ErrOperationUnsupported) {
			return err.Error(), nil
		}
		if IsRefused(err) {
			return "", nil
		}
		return "", err
	})
}

// HasInterface says whether libvirt shows a network interface of the host, such as a bridge. Some hosts show none.
func (c *Conn) HasInterface(ctx context.Context, name string) (has, known bool, err error) {
	_, err = read(ctx, c, "InterfaceLookupByName", func(l *libvirt.Libvirt) (libvirt.Interface, error) { return l.InterfaceLookupByName(name) })
	if IsRefused(err) {
		return false, hasCode(err, libvirt.ErrNoInterface), nil
	}
	return err == nil, err == nil, err
}

// UndefineDomainKeeping is UndefineDomain that can leave the NVRAM file and the TPM state, for hosts that share them.
func (c *Conn) UndefineDomainKeeping(ctx context.Context, d Domain, nvram, tpm bool) error {
	const keepsTPMSince = 8_009_000
	flags := libvirt.DomainUndefineNvram
	if nvram {
		flags = libvirt.DomainUndefineKeepNvram
	}
	if tpm && c.facts.LibvirtVersion >= keepsTPMSince {
		flags |= libvirt.DomainUndefineKeepTpm
	}
	return c.undefineDomain(ctx, d, flags)
}
