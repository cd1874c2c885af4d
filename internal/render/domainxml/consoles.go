package domainxml

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// consoles declares a serial console as a serial port. libvirt adds a console element that mirrors the first.
func (r *renderer) consoles() error {
	consoles := slices.Clone(r.Spec.Consoles)
	if len(consoles) == 0 && !r.Adopted {
		consoles = []v1alpha1.Console{{}}
	}
	// Those with a port go first, in its order; libvirt numbers virtio consoles by their place.
	slices.SortStableFunc(consoles, func(a, b v1alpha1.Console) int {
		const unnumbered = 1 << 16
		return cmp.Compare(ptr.Deref(a.Port, unnumbered), ptr.Deref(b.Port, unnumbered))
	})

	devices := r.domain.Devices
	taken := map[uint]bool{}
	for _, console := range consoles {
		source := &libvirtxml.DomainChardevSource{Pty: &libvirtxml.DomainChardevSourcePty{}}
		if console.Type == "file" {
			source = &libvirtxml.DomainChardevSource{File: &libvirtxml.DomainChardevSourceFile{Path: string(console.Path), Append: r.appends(console.Path)}}
		}
		if console.Target == busVirtio {
			devices.Consoles = append(devices.Consoles, libvirtxml.DomainConsole{Source: source, Target: &libvirtxml.DomainConsoleTarget{Type: busVirtio}})
			continue
		}
		port := count(ptr.Deref(console.Port, 0))
		for console.Port == nil && taken[port] {
			port++
		}
		if taken[port] {
			return fmt.Errorf("two serial consoles have port %d: give each its own, or leave port out", port)
		}
		taken[port] = true
		devices.Serials = append(devices.Serials, libvirtxml.DomainSerial{Source: source, Target: &libvirtxml.DomainSerialTarget{Port: &port}})
	}
	return nil
}

// consoleLog logs the serial console with the lowest port. The log is appended to, so that a restart does not hide why it was needed.
func (r *renderer) consoleLog() error {
	serials := r.domain.Devices.Serials
	switch {
	case r.ConsoleLog == "":
		return nil
	case len(serials) == 0:
		return errors.New("consoleLog needs a serial console in consoles: add the entry {target: serial}")
	}
	first := 0
	for i, serial := range serials {
		if *serial.Target.Port < *serials[first].Target.Port {
			first = i
		}
	}
	serials[first].Log = &libvirtxml.DomainChardevLog{File: r.ConsoleLog, Append: "on"}
	// A BIOS and its boot loader print only on the screen unless they are told otherwise. EFI prints on both.
	if platforms[r.Hardware.Arch].x86 && r.Hardware.Firmware == v1alpha1.FirmwareBIOS {
		r.domain.OS.BIOS = &libvirtxml.DomainBIOS{UseSerial: "yes"}
	}
	return nil
}

// appends returns the append attribute of a console's file: on, unless an adopted machine has that file otherwise.
func (r *renderer) appends(path v1alpha1.HostPath) string {
	for _, own := range slices.Concat(Devices(r.Defined, "serial"), Devices(r.Defined, "console")) {
		if r.Adopted && drift.Value(own, "source/@path") == string(path) {
			return drift.Value(own, "source/@append")
		}
	}
	return "on"
}
