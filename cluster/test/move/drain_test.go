//go:build e2e

package move

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func maintain(r *harness.Rack, m *harness.Member, maintenance v1alpha1.Maintenance) {
	r.Configure(m, func(c *configSpec) { c.Maintenance = maintenance })
}

// waitBlocked waits until a host has that many machines left, and lists exactly these, each with its phrases.
func waitBlocked(r *harness.Rack, m *harness.Member, remaining int, want map[*v1alpha1.Domain][]string) {
	r.Eventually(func() error {
		r.Get(m.Config)
		drain := m.Config.Status.Drain
		if drain == nil || drain.Remaining != int64(remaining) || len(drain.Blocked) != len(want) {
			return fmt.Errorf("want %d machines left and %d blocked, have %+v", remaining, len(want), drain)
		}
		for d, phrases := range want {
			i := slices.IndexFunc(drain.Blocked, func(b v1alpha1.BlockedMachine) bool { return b.Name == d.Name && b.Namespace == d.Namespace })
			if i < 0 {
				return fmt.Errorf("want %s among %+v", d.Name, drain.Blocked)
			}
			if err := harness.Contains(drain.Blocked[i].Message, phrases...); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestACordonListsTheBlockersAndADrainMovesTheRest(t *testing.T) {
	t.Parallel()
	r := newRack(t, 2)
	kvm1, kvm2 := r.Members[0], r.Members[1]
	maintain(r, kvm2, v1alpha1.MaintenanceCordon)
	r.WaitCondition(kvm2.Config, v1alpha1.TypeDrained, corev1.ConditionFalse, "Cordoned")
	blocked := map[*v1alpha1.Domain][]string{}
	add := func(short string, change func(*v1alpha1.DomainParameters), phrases ...string) *v1alpha1.Domain {
		d := stopped(r, short, kvm1)
		d.Spec.ForProvider.Placement.Host = ""
		change(&d.Spec.ForProvider)
		if r.Create(d); len(phrases) > 0 {
			blocked[d] = phrases
		}
		r.WaitOn(d, kvm1)
		return d
	}
	type spec = v1alpha1.DomainParameters
	withDisk := func(v *v1alpha1.Volume) func(*spec) {
		r.Create(v)
		return func(s *spec) { s.Disks = []v1alpha1.Disk{{Name: "root", VolumeRef: harness.Ref(v)}} }
	}
	kvm1.Virsh("vol-create-as", r.Local.Name, "foreign", "1M")
	kvm2.Virsh("vol-create-as", r.Local.Name, r.Name("taken-root"), "1M")
	kvm1.Run("ip", "link", "add", "only-here", "type", "bridge")
	freeDisk := blank(r, "free-root")

	free := add("free", withDisk(freeDisk))
	add("pinned", func(s *spec) { s.Placement.Host = v1alpha1.HostName(kvm1.Name) }, "placement.host pins it")
	add("never", func(s *spec) { s.Placement.OnMove = v1alpha1.MoveNever }, "onMove is Never")
	add("large", func(s *spec) { s.Memory = harness.Quantity("2Gi") }, kvm2.Name+" has too little memory left (make room")
	add("spread", func(s *spec) { s.Placement.SpreadGroup = "etcd" }, "another machine of the spread group")
	add("running", func(s *spec) { s.PowerState = v1alpha1.PowerRunning }, kvm2.Name+" has no migration.address")
	add("taken", withDisk(blank(r, "taken-root")), kvm2.Name+" has a volume "+r.Local.Name+"/"+r.Name("taken-root")+" of its own")
	add("bridged", func(s *spec) { s.Interfaces = []v1alpha1.Interface{{Name: "eth0", Bridge: "only-here"}} }, "lacks the bridge or device only-here")
	add("foreign", func(s *spec) {
		s.Disks = []v1alpha1.Disk{{Name: "root", Volume: &v1alpha1.VolumeName{Pool: r.Local.Name, Name: "foreign"}}}
	}, "no Volume of the namespace manages it")
	add("gpu", func(s *spec) {
		s.XMLPatches = []v1alpha1.XMLPatch{{Op: v1alpha1.PatchAdd, Path: "/domain/devices", XML: "<hostdev mode='subsystem' type='pci'><source><address domain='0' bus='9' slot='0' function='0'/></source></hostdev>"}}
	}, "a host device", "hostSelector")
	kvm1.Virsh("snapshot-create-as", add("snapshot", withDisk(blank(r, "snapshot-root")), "snapshot-delete").Name)
	named := r.On(kvm1).Domain("named")
	named.Spec.ForProvider.PowerState, blocked[named] = v1alpha1.PowerStopped, []string{"names its host"}
	twin := stopped(r, "twin", kvm2)
	twin.Spec.ForProvider.Placement.SpreadGroup = "etcd"
	r.Configure(kvm2, func(c *configSpec) {
		c.Maintenance, c.Migration, c.Allocatable.Memory = "", nil, harness.Quantity("1Gi")
	})
	r.Create(named, twin)
	r.WaitReady(named, twin)

	maintain(r, kvm1, v1alpha1.MaintenanceCordon)
	waitBlocked(r, kvm1, len(blocked)+1, blocked)
	waitMoving(r, free, v1alpha1.ReasonMovable)
	if has := kvm2.Domains(); len(has) != 1 {
		t.Fatalf("a cordon has moved machines: %v", has)
	}

	t.Log("The blocked machines hold no slot, and change nothing.")
	r.Configure(kvm1, func(c *configSpec) { c.Maintenance, c.Migration.MaxParallel = v1alpha1.MaintenanceDrain, new(int32(1)) })
	r.WantOnlyOn(free, kvm2, freeDisk)
	waitBlocked(r, kvm1, len(blocked), blocked)
	r.WaitCondition(kvm1.Config, v1alpha1.TypeDrained, corev1.ConditionFalse, "Blocked")
	calls := r.On(kvm2).Calls("call=SecretDefineXML")
	for d := range blocked {
		r.Reconcile(1, d)
	}
	if r.On(kvm2).Calls("call=SecretDefineXML") != calls {
		t.Error("a blocked machine has begun to move")
	}

	t.Log("Once they are gone, the host is drained. What is not this cluster's is named.")
	kvm1.VirshXML("<domain type='qemu'><name>by-hand</name><memory unit='MiB'>32</memory><os><type>hvm</type></os></domain>", "create", "--paused")
	for d := range blocked {
		r.Delete(d)
	}
	r.WaitCondition(kvm1.Config, v1alpha1.TypeDrained, corev1.ConditionTrue, "still run: by-hand")
	maintain(r, kvm1, "")
	r.WaitFor(kvm1.Config, "no drain", func() bool {
		return kvm1.Config.Status.Drain == nil && kvm1.Config.GetCondition(v1alpha1.TypeDrained).Reason == ""
	})
}

func TestADrainMovesNoMoreAtOnceThanAllowedAndOverfillsNoHost(t *testing.T) {
	t.Parallel()
	r := newRack(t, 3)
	kvm1 := r.Members[0]
	r.Update(r.Group, func() { r.Group.Spec.Quotas = []v1alpha1.Quota{{Tenant: r.Namespace, Machines: new(int64(5))}} })
	var machines []*v1alpha1.Domain
	for i := range 5 {
		// They run without a guest. What their firmware has in memory takes a while at the lowest speed.
		d := stopped(r, fmt.Sprint("m", i), kvm1)
		d.Spec.ForProvider.PowerState = v1alpha1.PowerRunning
		r.Create(d)
		machines = append(machines, d)
	}
	for _, d := range machines {
		r.WaitOn(d, kvm1)
		r.Pin(d, nil)
		r.WaitReady(d)
	}
	for _, m := range r.Members[1:] {
		r.Configure(m, func(c *configSpec) { c.Allocatable.Memory = harness.Quantity("128Mi") })
	}
	r.Configure(kvm1, func(c *configSpec) {
		c.Maintenance, c.Migration.BytesPerSecond = v1alpha1.MaintenanceDrain, harness.Quantity("1Mi")
	})

	most, queued := 0, false
	r.Eventually(func() error {
		// While libvirt rewrites a record, it has a second file that ends in .new.
		records, _ := kvm1.TryRun("grep", "-rl", "--include=*.xml", "stage", "/etc/libvirt/secrets")
		most = max(most, len(strings.Fields(records)))
		for _, d := range machines {
			r.Get(d)
			queued = queued || d.GetCondition(v1alpha1.TypeMoving).Reason == v1alpha1.ReasonMoveQueued
		}
		if r.Get(kvm1.Config); kvm1.Config.Status.Drain == nil || kvm1.Config.Status.Drain.Remaining != 1 || len(kvm1.Config.Status.Drain.Blocked) != 1 {
			return fmt.Errorf("want one machine left, and blocked: %+v", kvm1.Config.Status.Drain)
		}
		return nil
	})
	if most != 2 || !queued {
		t.Errorf("want two moves at a time while others queue, have %d and %t", most, queued)
	}
	for _, m := range r.Members[1:] {
		if has := m.Domains(); len(has) != 2 {
			t.Errorf("%s has room for two machines, and has %v", m.Name, has)
		}
	}

	r.Configure(r.Members[2], func(c *configSpec) { c.Allocatable.Memory = harness.Quantity("1Gi") })
	r.WaitCondition(kvm1.Config, v1alpha1.TypeDrained, corev1.ConditionTrue)
	if left := kvm1.Domains(); len(left) > 0 {
		t.Errorf("the drained host still has %v", left)
	}
}

func TestWrongSettingsForMovesAreRefusedAtApply(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	for setting, phrase := range map[string]string{
		"address: 'tcp://10.0.9.11'": "without a scheme or a port",
		"address: '10.0.9.11:49152'": "without a scheme or a port",
		"address: 10.0.9":            "write an IP address",
		"address: 0.0.0.0":           "by which the other hosts reach this one",
		"tlsName: kvm1":              "tlsName needs tls",
		"bytesPerSecond: 500":        "a bare number is bytes",
		"convergeTimeout: '3 min'":   "such as 90s",
		"maxParallel: 0":             "maxParallel",
	} {
		e.Refused("apiVersion: libvirt.m.crossplane.io/v1alpha1\nkind: ClusterProviderConfig\nmetadata: {name: "+e.Name("wrong")+"}\n"+
			"spec: {uri: 'qemu:///system', allowedNamespaces: ['*'], migration: {"+setting+"}}", phrase)
	}
}
