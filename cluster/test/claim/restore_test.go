//go:build e2e

package claim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/s3"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// field waits until the machine's status has a text.
func (m *machine) field(path string) (text string) {
	m.t.Helper()
	m.platform.Eventually(func() (err error) {
		if err = m.team.TryGet(m.object); err == nil {
			text, err = fieldpath.Pave(m.object.Object).GetString("status." + path)
		}
		return err
	})
	return text
}

// waitVolumes waits until the machine has that many Volumes.
func (m *machine) waitVolumes(n int) {
	m.t.Helper()
	domain := m.domain()
	m.platform.Eventually(func() error {
		var volumes v1alpha1.VolumeList
		err := m.team.Client.List(m.t.Context(), &volumes, client.InNamespace(domain.Namespace))
		if have := len(slices.DeleteFunc(volumes.Items, func(v v1alpha1.Volume) bool { return !strings.HasPrefix(v.Name, domain.Name+"-") })); have != n {
			return fmt.Errorf("want %d Volumes, have %d (%w)", n, have, err)
		}
		return nil
	})
}

// backUp has the machine's schedule run at once, and gives the backup's name.
func (m *machine) backUp() string {
	m.t.Helper()
	m.platform.Kubectl("patch", "snapshotschedule", m.domain().Name, "--namespace", m.domain().Namespace, "--subresource=status", "--type=merge", "--patch", `{"status": {"lastRun": "2020-01-01T00:00:00Z"}}`)
	return m.field("backups[0].name")
}

func TestRunningClaimIsRestoredFromItsSnapshot(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	release := p.GuestSlots(1)
	defer release()
	m := p.ask(instance, p.team(), "db", "{dataDisks: [{name: data, size: 8Mi}]}")
	m.waitReady("Running")
	write := func(text string) { m.waitGuest("echo "+text+" | dd of=/dev/vdb conv=fsync 2>/dev/null", "") }
	const read = "head -n 1 /dev/vdb; cat /www/boot-id"
	write("before")
	m.edit("{snapshots: [{name: first}]}")
	m.waitReady("Running")
	equal(t, "the snapshot in status", m.field("snapshots[0].name")+" "+m.field("snapshots[0].consistency"), "first Crash")
	write("after")
	running, replaced := p.InGuest(m.domain().Name, read), m.volume("data-data").Status.AtProvider.Path

	// A mistake neither stops the machine nor costs it a disk, and can be taken back.
	m.edit("{restoreFrom: {snapshot: frist}}")
	p.wantPrivate(m.waitReason(v1alpha1.ReasonWaitingForDependency, `restoreFrom: the machine has no snapshot "frist"`))
	m.edit("{restoreFrom: null}")
	m.waitReady("Running")
	m.waitVolumes(2)
	m.waitGuest(read, running)

	m.edit("{restoreFrom: {snapshot: first}}")
	m.waitReady("Running")
	m.waitGuest("head -n 1 /dev/vdb", "before")
	m.waitVolumes(2)
	p.Run("grep", "--quiet", "after", replaced)
	p.WantError(m.tryEdit("{restoreFrom: null}"), "leave it in the claim")

	// A saved guest resumes on the disks that it had. The snapshot stays for the restore, although it leaves the list.
	write("again")
	p.Virsh("managedsave", m.domain().Name)
	m.edit("{powerState: Stopped, snapshots: null, restoreFrom: {snapshot: first, token: again}}")
	m.waitReady("Stopped")
	m.edit("{powerState: Running}")
	m.waitReady("Running")
	m.waitGuest("head -n 1 /dev/vdb", "before")
	m.waitVolumes(2)

	// The machine needs the snapshot no longer, and a new disk is blank.
	m.edit("{dataDisks: [{name: data, size: 8Mi}, {name: more, size: 8Mi}]}")
	m.waitReady("Running")
	m.waitVolumes(3)
	p.Eventually(func() error {
		return harness.Contains(fmt.Sprint(len(m.team.Snapshots()), " snapshots"), "0 snapshots")
	})
}

func TestClaimOnAGroupIsRestoredFromItsNamespacesBackups(t *testing.T) {
	t.Parallel()
	r := newRack(t)
	r.DeleteSnapshotsAtEnd()
	r.S3()
	hosts := "hostGroup: " + r.fleet.Group.Name
	r.offer(r.entry("default", hosts))
	const fields = "powerState: Stopped, dataDisks: [{name: data, size: 8Mi, reclaimPolicy: Delete}]"
	m := r.ask(virtualMachine, r.team(), "db", "{"+fields+", backups: {schedule: '0 25 * * *'}}")
	r.waitRefusal(m, v1alpha1.ReasonInvalid, `backups: location "default" has no store`)
	r.offer(r.entry("default", hosts+", backups: {url: s3://lab/, credentialsSecretRef: {name: "+s3.Name+"}}"))
	r.waitRefusal(m, v1alpha1.ReasonInvalid, `backups.schedule: "0 25 * * *"`)
	m.edit("{backups: {schedule: '@monthly'}}")
	m.waitReady("Stopped")
	onData := func(m *machine, command string) {
		t.Helper()
		domain := m.domain()
		r.fleet.Member(domain.GetHost()).Run("qemu-io", "-f", "qcow2", "-c", command+" 0 4k", domain.Status.AtProvider.Disks[1].Source)
	}
	onData(m, "write -P 1")
	backup := m.backUp()
	onData(m, "write -P 2")

	restore := fmt.Sprintf("restoreFrom: {backup: %s}", backup)
	copied, stranger := r.ask(virtualMachine, m.team, "copy", "{"+fields+", "+restore+"}"), r.ask(virtualMachine, r.team(), "db", "{"+fields+", "+restore+"}")
	stranger.waitReason(v1alpha1.ReasonImporting, "this namespace has no complete backup")
	stranger.remove()
	copied.waitReady("Stopped")
	onData(copied, "read -P 1")

	m.edit(fmt.Sprintf("{dataDisks: [{name: data, size: 8Mi, reclaimPolicy: Delete}, {name: new, size: 8Mi}], %s}", restore))
	m.waitReason(v1alpha1.ReasonInvalid, "dataDisks[new]: backup", "does not have this disk")
	onData(m, "read -P 2")

	// A drain waits for the restore, whose disks are on the machine's host, and for onMove.
	home := r.fleet.Member(m.domain().GetHost())
	r.fleet.Configure(home, func(c *v1alpha1.ClusterProviderConfigSpec) { c.Maintenance = v1alpha1.MaintenanceDrain })
	r.WaitCondition(m.domain(), v1alpha1.TypeMoving, corev1.ConditionFalse, "as during a restore")
	m.edit("{" + fields + ", onMove: Never}")
	m.waitReady("Stopped")
	r.WaitCondition(m.domain(), v1alpha1.TypeMoving, corev1.ConditionFalse, "onMove is Never")
	m.edit("{onMove: Live}")
	r.WaitCondition(home.Config, v1alpha1.TypeDrained, corev1.ConditionTrue)
	m.waitReady("Stopped")
	onData(m, "read -P 1")
	m.waitVolumes(2)

	m.edit("{snapshots: [{name: again}]}")
	m.waitReady("Stopped")
	onData(m, "write -P 3")
	m.edit("{restoreFrom: {backup: null, snapshot: again}}")
	m.waitReady("Stopped")
	onData(m, "read -P 1")
	m.edit("{rebuildToken: after-the-restore}")
	m.waitReady("Stopped")
	m.waitVolumes(2)
	onData(m, "read -P 1")
	rebuilt := &v1alpha1.Volume{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: m.domain().Spec.ForProvider.Disks[0].VolumeRef.Name}}
	r.Get(rebuilt)
	equal(t, "whether the rebuilt root disk is an overlay of the image", rebuilt.Status.AtProvider.BackingStore != "", true)
	r.WantError(m.tryEdit(fmt.Sprintf("{restoreFrom: {snapshot: null, backup: %s}}", backup)), "a new token")
	r.WantError(m.tryEdit("{restoreFrom: {snapshot: null, backup: ../other/db}}"), "lower-case letters")

	m.remove()
	r.WaitReady(&v1alpha1.Snapshot{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: backup}})
}
