//go:build e2e

package faults

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
	"golang.org/x/sys/unix"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// A site is two hosts and one small file system, which holds every pool.
type site struct {
	// home is the host of all machines. The provider reaches it through the proxy.
	home  *harness.Env
	proxy *proxy
	// other mounts the store as an NFS client with no locks would, so nothing there stops a second copy of a machine.
	other *harness.Env
	// store has the same path on both hosts and in the lab.
	store string
}

func newSite(t *testing.T) site {
	t.Helper()
	// A host gets the mounts that the lab has outside /run when it boots.
	s := site{store: t.TempDir()}
	harness.Must(t, unix.Mount("store", s.store, "tmpfs", 0, "size=256m"))
	t.Cleanup(func() { harness.Must(t, unix.Unmount(s.store, unix.MNT_DETACH)) })
	s.other = harness.NewOn(t, harness.NewHost(t, harness.HostOptions{LAN: true}))
	s.other.Run("bindfs", "-o", "nonempty,attr_timeout=0,entry_timeout=0,negative_timeout=0", s.store, s.store)
	s.home, s.proxy = behindProxy(t, harness.HostOptions{LAN: true})
	return s
}

func filesUnder(t *testing.T, folder string) (files []string) {
	t.Helper()
	harness.Must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

// A hostView is what a host has at one moment. It is read over a connection of its own, which costs far less than virsh.
type hostView struct {
	rpc     *libvirt.Libvirt
	domains []domainView
	// active has the names of the running pools and networks.
	active map[string]bool
}

type domainView struct {
	host   *hostView
	handle libvirt.Domain
	// live is nil unless the domain runs, and stored unless it is defined.
	live, stored *libvirtxml.Domain
}

// viewHost reads a host. The caller closes the view.
func viewHost(t *testing.T, e *harness.Env) *hostView {
	t.Helper()
	v := &hostView{rpc: libvirt.NewWithDialer(dialers.NewLocal(dialers.WithSocket(e.Machine.Socket()))), active: map[string]bool{}}
	harness.Must(t, v.rpc.ConnectToURI(libvirt.QEMUSystem))
	pools, _, err := v.rpc.ConnectListAllStoragePools(1, libvirt.ConnectListStoragePoolsActive)
	harness.Must(t, err)
	for _, pool := range pools {
		v.active[pool.Name] = true
	}
	networks, _, err := v.rpc.ConnectListAllNetworks(1, libvirt.ConnectListNetworksActive)
	harness.Must(t, err)
	for _, network := range networks {
		v.active[network.Name] = true
	}
	domains, _, err := v.rpc.ConnectListAllDomains(1, 0)
	harness.Must(t, err)
	for _, handle := range domains {
		d := domainView{host: v, handle: handle}
		if current := v.definition(t, handle, 0); current != nil && current.ID != nil {
			d.live = current
		}
		if persistent, _ := v.rpc.DomainIsPersistent(handle); persistent == 1 {
			d.stored = v.definition(t, handle, libvirt.DomainXMLInactive)
		}
		v.domains = append(v.domains, d)
	}
	return v
}

func (v *hostView) close() { _ = v.rpc.Disconnect() }

// definition is nil for a domain that has just gone.
func (v *hostView) definition(t *testing.T, handle libvirt.Domain, flags libvirt.DomainXMLFlags) *libvirtxml.Domain {
	t.Helper()
	text, err := v.rpc.DomainGetXMLDesc(handle, flags)
	if libvirt.IsNotFound(err) {
		return nil
	}
	harness.Must(t, err)
	definition := &libvirtxml.Domain{}
	harness.Must(t, definition.Unmarshal(text))
	return definition
}

// find gives the domain that has the disk with a serial number, whatever the domain is called. Without one, the view is empty.
func (v *hostView) find(serial string) domainView {
	for _, d := range v.domains {
		if diskWith(d.live, serial) != nil || diskWith(d.stored, serial) != nil {
			return d
		}
	}
	return domainView{}
}

func disksOf(definition *libvirtxml.Domain) []libvirtxml.DomainDisk {
	if definition == nil {
		return nil
	}
	return definition.Devices.Disks
}

func diskWith(definition *libvirtxml.Domain, serial string) *libvirtxml.DomainDisk {
	for _, disk := range disksOf(definition) {
		if disk.Serial == serial {
			return &disk
		}
	}
	return nil
}

// generatedDisk is the path of a machine's cloud-init disk, which is its only read-only one.
func generatedDisk(definition *libvirtxml.Domain) string {
	for _, disk := range disksOf(definition) {
		if disk.ReadOnly != nil {
			return disk.Source.File.File
		}
	}
	return ""
}
