package harness

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/host"
)

// Rack is a Fleet between whose hosts running guests can move.
type Rack struct {
	*Fleet
	// Local is a pool of each host's own, and Shared one that all see. Base is the small guest, replicated in Local.
	Local, Shared *v1alpha1.Pool
	Base          *v1alpha1.Volume
	// LAN is a bridge on the lab's switch.
	LAN *v1alpha1.Network
}

// NewRack starts one host for each of the options, on the lab's switch and with its shared folder.
func NewRack(t *testing.T, hosts ...HostOptions) *Rack {
	t.Helper()
	for i := range hosts {
		hosts[i].LAN, hosts[i].Shared = true, true
	}
	r := &Rack{Fleet: NewFleet(t, 1, hosts[0])}
	for _, r.options = range hosts[1:] {
		r.Join(r.NewMember())
	}
	for _, m := range r.Members {
		r.Configure(m, func(c *v1alpha1.ClusterProviderConfigSpec) {
			c.Migration = &v1alpha1.Migration{Address: m.LANAddress()}
		})
	}
	r.Local, r.Shared, r.LAN = r.LocalPool("local"), r.LocalPool("shared"), r.Network("lan")
	r.Shared.Spec.ForProvider = v1alpha1.PoolParameters{Path: SharedDir(t), Shared: new(true)}
	r.LAN.Spec.ForProvider = v1alpha1.NetworkParameters{Mode: v1alpha1.NetworkBridge, Bridge: host.LANBridge}
	r.Base = r.Volume("base", v1alpha1.VolumeParameters{PoolRef: Ref(r.Local), Replicated: true, Source: &v1alpha1.ImageSource{URL: GuestURL}})
	r.Create(r.Local, r.Shared, r.LAN, r.Base)
	r.WaitEverywhere(r.Local, r.Shared, r.LAN, r.Base)
	return r
}

// Replicated is a resource that can be on every host.
type Replicated interface {
	Conditioned
	GetBinding() *v1alpha1.Binding
}

// WaitEverywhere waits until every host has each resource Ready.
func (f *Fleet) WaitEverywhere(resources ...Replicated) {
	f.t.Helper()
	for _, r := range resources {
		f.WaitFor(r, "to be on every host", func() bool {
			replicas := r.GetBinding().Hosts
			return len(replicas) == len(f.Members) && !slices.ContainsFunc(replicas, func(h v1alpha1.Replica) bool { return !h.Ready })
		})
	}
}

// Configure changes a member's config.
func (f *Fleet) Configure(m *Member, change func(*v1alpha1.ClusterProviderConfigSpec)) {
	f.t.Helper()
	f.Update(m.Config, func() { change(&m.Config.Spec) })
}

// Pin names a machine's host, or with nil drops the pin.
func (f *Fleet) Pin(d *v1alpha1.Domain, m *Member) {
	f.t.Helper()
	f.Update(d, func() {
		if d.Spec.ForProvider.Placement.Host = ""; m != nil {
			d.Spec.ForProvider.Placement.Host = v1alpha1.HostName(m.Name)
		}
	})
}

// WaitOn waits until a machine is Ready on a host, and no move of it is left.
func (f *Fleet) WaitOn(d *v1alpha1.Domain, m *Member) {
	f.t.Helper()
	f.Eventually(func() error {
		f.Get(d)
		ready, moving := d.GetCondition(xpv2.TypeReady), d.GetCondition(v1alpha1.TypeMoving)
		if d.GetHost() != m.Name || d.Status.AtProvider.Move != nil || ready.Status != corev1.ConditionTrue || ready.ObservedGeneration != d.Generation {
			return fmt.Errorf("want %s Ready on %s; it is on %s, with the move %v and %s", d.Name, m.Name, d.GetHost(), d.Status.AtProvider.Move, conditionLine(moving))
		}
		return nil
	})
}

// Belongings lists what a host has of the objects whose names begin with a prefix: domains, files, records and reservations.
// Files in shared pools are left out.
func (h *Host) Belongings(prefix string, uuid string) []string {
	h.t.Helper()
	found := h.Run("sh", "-c", `cd /; { find var/lib/libvirt var/log/libvirt/consoles etc/libvirt/qemu etc/libvirt/storage/*-console-* \( -name "$0*" -o -name "*$1*" -o -name '.moving-*' \) ! -type s;
		grep -rlE "\"name\":\"$0|&quot;name&quot;:&quot;$0|name='$0" etc/libvirt/secrets etc/libvirt/qemu/networks; } 2>/dev/null | sort`, prefix, uuid)
	return strings.Fields(found)
}

// Writer is a guest that keeps counting. It writes each number to a sector of its second disk, and acknowledges it once that is flushed.
type Writer struct {
	*v1alpha1.Domain
	Root, Data *v1alpha1.Volume

	rack *Rack
	// acknowledged is the highest number that the guest has been seen to acknowledge.
	acknowledged int
}

const writerScript = `lab-acpi; lab-agent; mkdir /www/cgi-bin
cat >/www/cgi-bin/disk <<'END'
#!/bin/sh
printf 'Content-Type: text/plain\r\n\r\n'
dd if=/dev/vdb bs=64k count=$(($(cat /www/counter) / 128 + 2)) iflag=direct 2>/dev/null | tr -d '\0'
END
chmod +x /www/cgi-bin/disk
n=$(dd if=/dev/vdb bs=1M count=8 2>/dev/null | tr -d '\0' | tail -n 1)
echo $((n)) >/www/counter
lab-httpd; lab-dhcp
while n=$((n + 1)) && echo $n | dd of=/dev/vdb bs=512 seek=$n conv=sync,fsync oflag=direct 2>/dev/null; do
	echo $n >/www/next && mv /www/next /www/counter
	usleep 200000
done`

// Writer describes such a guest on the LAN, pinned to a host, with an overlay of Base and a raw disk in a pool. It creates nothing.
func (r *Rack) Writer(short string, on *Member, pool *v1alpha1.Pool) *Writer {
	w := &Writer{rack: r}
	w.Root = r.Volume(short+"-root", v1alpha1.VolumeParameters{PoolRef: Ref(pool), BackingStore: &v1alpha1.VolumeOrigin{VolumeRef: Ref(r.Base)}})
	w.Data = r.Volume(short+"-data", v1alpha1.VolumeParameters{PoolRef: Ref(pool), Capacity: Quantity("16Mi"), Format: "raw"})
	w.Domain = r.Guest(short, w.Root, r.LAN)
	spec := &w.Spec.ForProvider
	spec.Disks = append(spec.Disks, v1alpha1.Disk{Name: "data", VolumeRef: Ref(w.Data)})
	spec.CloudInit, spec.Placement = Script(writerScript), &v1alpha1.Placement{Host: v1alpha1.HostName(on.Name)}
	return w
}

// Start creates the guest and its disks, and waits until it counts.
func (w *Writer) Start() {
	w.rack.t.Helper()
	w.rack.Create(w.Root, w.Data)
	w.rack.Boot(w.Domain)
	w.Check()
}

// page asks from the guest's own host, which reaches it on any network.
func (w *Writer) page(name string) (string, error) {
	w.rack.Get(w.Domain)
	return w.rack.Member(w.GetHost()).TryPage(w.Status.AtProvider.IP, name)
}

// BootID changes with each boot of the guest.
func (w *Writer) BootID() (id string) {
	w.rack.t.Helper()
	w.rack.Eventually(func() (err error) {
		id, err = w.page("boot-id")
		return err
	})
	return id
}

// Note remembers what a guest that runs on the LAN has acknowledged by now.
func (w *Writer) Note() {
	w.rack.t.Helper()
	page, err := strconv.Atoi(DefaultHost(w.rack.t).Page(w.Status.AtProvider.IP, "counter"))
	Must(w.rack.t, err)
	w.acknowledge(page)
}

func (w *Writer) acknowledge(n int) {
	w.rack.t.Helper()
	if n < w.acknowledged {
		w.rack.t.Fatalf("%s had acknowledged %d, and is back at %d", w.Name, w.acknowledged, n)
	}
	w.acknowledged = n
}

// Check waits until the guest counts on, and fails if its disk lacks any number that it has acknowledged.
func (w *Writer) Check() {
	w.rack.t.Helper()
	var disk string
	before := w.acknowledged
	w.rack.Eventually(func() error {
		page, err := w.page("counter")
		if err != nil {
			return err
		}
		n, err := strconv.Atoi(page)
		if err != nil {
			return err
		}
		if w.acknowledge(n); n == before {
			return errors.New("the guest does not count")
		}
		disk, err = w.page("cgi-bin/disk")
		return err
	})
	numbers := strings.Fields(disk)
	for n := 1; n <= w.acknowledged; n++ {
		if n > len(numbers) || numbers[n-1] != strconv.Itoa(n) {
			w.rack.t.Fatalf("%s has acknowledged %d writes, and its disk lacks number %d", w.Name, w.acknowledged, n)
		}
	}
}

// WantOnlyOn fails unless the machine and its Volumes are on that host, and no other host has anything of them.
func (r *Rack) WantOnlyOn(d *v1alpha1.Domain, m *Member, volumes ...*v1alpha1.Volume) {
	r.t.Helper()
	r.WaitOn(d, m)
	for _, v := range volumes {
		if r.WaitReady(v); v.GetHost() != m.Name {
			r.t.Fatalf("Volume %s is on %s, and its machine on %s", v.Name, v.GetHost(), m.Name)
		}
	}
	for _, other := range r.Members {
		if left := other.Belongings(d.Name, d.Status.AtProvider.UUID); (len(left) > 0) != (other == m) {
			r.t.Fatalf("%s is on %s, and %s has this of it: %v", d.Name, m.Name, other.Name, left)
		}
	}
	if marks, _ := m.TryRun("grep", "-rlE", d.Name+".*(passage|stage)", "/etc/libvirt/secrets"); marks != "" {
		r.t.Fatalf("%s still has records of a move: %s", m.Name, marks)
	}
}
