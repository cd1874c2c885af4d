package hypervisor

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"
)

// Filter is a network filter as it was when it was read.
type Filter struct {
	UUID, XML string
}

// Filter reads a network filter. It gives the zero value if there is none.
func (c *Conn) Filter(ctx context.Context, name string) (Filter, error) {
	filter, err := read(ctx, c, "NwfilterGetXMLDesc", func(l *libvirt.Libvirt) (Filter, error) {
		handle, err := l.NwfilterLookupByName(name)
		if err != nil {
			return Filter{}, err
		}
		xml, err := l.NwfilterGetXMLDesc(handle, 0)
		return Filter{UUID: uuid.UUID(handle.UUID).String(), XML: xml}, err
	})
	if hasCode(err, libvirt.ErrNoNwfilter) {
		return Filter{}, nil
	}
	return filter, err
}

// DefineFilter creates or replaces a network filter. Running guests get its rules at once.
// libvirt's schema lacks attributes that its parser knows, so it is not validated: read the filter back instead.
func (c *Conn) DefineFilter(ctx context.Context, xml string) error {
	return mutate(ctx, c, "NwfilterDefineXML", func(l *libvirt.Libvirt) error {
		_, err := l.NwfilterDefineXML(xml)
		return err
	})
}

// RemoveFilter removes a network filter, if there is one. libvirt refuses while a running guest has it.
func (c *Conn) RemoveFilter(ctx context.Context, name string) error {
	err := mutate(ctx, c, "NwfilterUndefine", func(l *libvirt.Libvirt) error {
		handle, err := l.NwfilterLookupByName(name)
		if err != nil {
			return err
		}
		return l.NwfilterUndefine(handle)
	})
	if hasCode(err, libvirt.ErrNoNwfilter) {
		return nil
	}
	return err
}

// BoundFilter names the filter whose rules are on a tap device, or is empty.
func (c *Conn) BoundFilter(ctx context.Context, device string) (string, error) {
	binding, err := read(ctx, c, "NwfilterBindingLookupByPortDev", func(l *libvirt.Libvirt) (libvirt.NwfilterBinding, error) {
		return l.NwfilterBindingLookupByPortDev(device)
	})
	if hasCode(err, libvirt.ErrNoNwfilterBinding) {
		return "", nil
	}
	return binding.Filtername, err
}

// Binding ties a filter to the tap device of a running guest's interface.
type Binding struct {
	Domain, UUID        string
	MAC, Device, Filter string
}

// BindFilter puts a filter's rules on a tap device, in place of any others.
func (c *Conn) BindFilter(ctx context.Context, b Binding) error {
	xml, err := (&libvirtxml.NWFilterBinding{
		Owner: &libvirtxml.NWFilterBindingOwner{Name: b.Domain, UUID: b.UUID}, PortDev: &libvirtxml.NWFilterBindingPortDev{Name: b.Device},
		MAC: &libvirtxml.NWFilterBindingMAC{Address: b.MAC}, FilterRef: &libvirtxml.NWFilterBindingFilterRef{Filter: b.Filter},
	}).Marshal()
	if err != nil {
		return fmt.Errorf("render the binding of filter %s: %w", b.Filter, err)
	}
	return mutate(ctx, c, "NwfilterBindingCreateXML", func(l *libvirt.Libvirt) error {
		if other, err := l.NwfilterBindingLookupByPortDev(b.Device); err == nil {
			if err := l.NwfilterBindingDelete(other); err != nil {
				return err
			}
		}
		_, err := l.NwfilterBindingCreateXML(xml, 0)
		return err
	})
}

// ReadSetting reads a file of the kernel's settings, in a pool on its folder. Such a file has no length, so it is not read sparsely.
func (c *Conn) ReadSetting(ctx context.Context, id VolumeID) (string, error) {
	own, err := c.Dedicated(ctx)
	if err != nil {
		return "", err
	}
	defer own.Close()
	var text bytes.Buffer
	s := newStream(procedureVolumeDownload, own.writer.wire, &text)
	if err := own.transfer(ctx, s, poolCall{pool: id.Pool, name: "StorageVolDownload"},
		func(l *libvirt.Libvirt) error { return l.StorageVolDownload(id.handle(), nil, 0, 0, 0) },
		func() error { return s.await(own.life) }); err != nil {
		return "", err
	}
	return strings.TrimSpace(text.String()), nil
}
