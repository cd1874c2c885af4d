package compose

import (
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"pgregory.net/rapid"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// The root disk of rebuildToken "2" is a stored format.
const rebuiltRoot Key = "root.rd4735e3a"

const withDB = "dataDisks: [{name: db, size: 1Gi, reclaimPolicy: Delete}]"

var withUbuntu = strings.Replace(withStore(bucket), "images: {", "images: {ubuntu: {pool: images, volume: ubuntu.qcow2, clone: true}, ", 1)

func rebuildingWorld(t *testing.T, edit string) *world {
	t.Helper()
	w := readyWorld(t, "{"+withDB+"}")
	w.offer(withUbuntu)
	w.edit(edit)
	return w
}

// origin is the base or the backup that a Volume is made from.
func (w *world) origin(key Key) string {
	switch volume := w.Desired.Volumes[key].Spec.ForProvider; {
	case volume.BackingStore != nil:
		return volume.BackingStore.Volume.Name
	case volume.CloneFrom != nil:
		return volume.CloneFrom.Volume.Name
	case volume.Source != nil:
		return volume.Source.URL
	default:
		return ""
	}
}

func TestRebuildReplacesOnlyTheRootDiskAndKeepsItUntilReady(t *testing.T) {
	w := rebuildingWorld(t, "{rebuildToken: '2', image: ubuntu}")
	equal(t, "the new disk's base", w.origin(rebuiltRoot), "ubuntu.qcow2")
	equal(t, "the old disk's base", w.origin(keyRoot), "debian.qcow2")
	w.wantMachine(v1alpha1.PowerRunning, "root", "data-db")
	w.carryOut(rebuiltRoot)
	w.compose()
	w.wantMachine(v1alpha1.PowerStopped, "root", "data-db")
	w.carryOut(KeyMachine)
	w.compose()
	w.wantMachine(v1alpha1.PowerRunning, rebuiltRoot, "data-db")

	w.report(KeyMachine, v1alpha1.ReasonWaitingForAddress, "no lease")
	w.compose()
	equal(t, "the Volumes before the machine is Ready", sortedKeys(w.Desired.Volumes), []Key{"data-db", "root", rebuiltRoot})
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
	equal(t, "the Volumes", sortedKeys(w.Desired.Volumes), []Key{"data-db", rebuiltRoot})
	equal(t, "the image and the rebuilds", append(w.Status.Rebuilds, w.Status.Image), []string{"2", "ubuntu"})
}

func TestRebuildCanBeTakenBackWithoutTheCatalogue(t *testing.T) {
	w := rebuildingWorld(t, "{rebuildToken: '2', image: ubuntu}")
	for _, key := range []Key{rebuiltRoot, KeyMachine} {
		w.carryOut(key)
		w.compose()
	}
	w.offer("{}")
	w.edit("{rebuildToken: '', image: debian}")
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
	w.wantMachine(v1alpha1.PowerRunning, "root", "data-db")
	equal(t, "the base and the image", []string{w.origin(keyRoot), w.Status.Image}, []string{"debian.qcow2", "debian"})
}

func TestRebuildThatIsHalfTakenBackNamesTheImageThatTheDiskHas(t *testing.T) {
	for _, dropped := range []string{"", `"imageName":"debian","locationName":"default",`} {
		w := readyWorld(t, "{}")
		// An earlier release stored neither name.
		for _, key := range w.Observed.keys() {
			annotations := w.Observed.state(key).Annotations
			annotations[AnnotationPlacement] = strings.Replace(annotations[AnnotationPlacement], dropped, "", 1)
		}
		w.offer(withUbuntu)
		w.edit("{rebuildToken: '2', image: ubuntu}")
		w.edit("rebuildToken: ''")
		w.settle()
		w.wantCondition(v1alpha1.ReasonInvalid, `set image back to "debian"`)
		equal(t, "the image in status", w.Status.Image, "debian")
	}
}

func TestRebuildFromAWrongImageChangesNothingAndCanBeCorrected(t *testing.T) {
	for image, want := range map[string]Condition{
		"ubunt":  {ReasonUnknownImage, "choose one of [debian fedora ubuntu]"},
		"fedora": {v1alpha1.ReasonInvalid, "boots with efi, and the machine has bios"},
		"debian": {v1alpha1.ReasonWaitingForDependency, `image "debian" is not available`},
	} {
		w := rebuildingWorld(t, "{rebuildToken: '2', image: "+image+"}")
		if w.Observed.Volumes[rebuiltRoot] != nil {
			w.report(rebuiltRoot, v1alpha1.ReasonWaitingForDependency, "backingStore: there is no volume")
			w.compose()
		}
		w.wantCondition(want.Reason, want.Message)
		w.wantMachine(v1alpha1.PowerRunning, "root", "data-db")
		equal(t, "the image in status", w.Status.Image, "")

		w.edit("image: ubuntu")
		w.wantMachine(v1alpha1.PowerRunning, "root", "data-db")
		equal(t, "the Domain's policies", w.Desired.Domain.Spec.ManagementPolicies, nil)
		w.settle()
		w.settle()
		w.wantCondition(xpv2.ReasonAvailable)
		equal(t, "the base", w.origin(rebuiltRoot), "ubuntu.qcow2")
	}
}

func TestRebuildsAndRestoresFollowEachOther(t *testing.T) {
	const both, backup = restoredRoot + ".rd4735e3a", "s3://backups/shop/nightly/root.qcow2"
	const rebuild, restore = "rebuildToken: '2'", "restoreFrom: {backup: nightly}"
	for name, c := range map[string]struct {
		first, second, origin string
	}{
		"rebuild after restore": {restore, rebuild, "debian.qcow2"},
		"restore after rebuild": {rebuild, restore, backup},
		"both at once":          {"cpus: 2", rebuild + ", " + restore, "debian.qcow2"},
	} {
		w := rebuildingWorld(t, "{"+c.first+"}")
		w.settle()
		w.settle()
		w.edit("{" + c.second + "}")
		w.settle()
		w.settle()
		w.wantCondition(xpv2.ReasonAvailable)
		equal(t, name+": the Volumes", sortedKeys(w.Desired.Volumes), []Key{restoredData, both})
		equal(t, name+": the root disk's origin", w.origin(both), c.origin)
	}

	// A cluster that is rebuilt from git finds the same names, and fills the disks from the backup if the host has lost them.
	w := newWorld(t, "{"+withDB+", "+rebuild+", "+restore+"}")
	w.offer(withUbuntu)
	w.compose()
	w.wantMachine(v1alpha1.PowerRunning, both, restoredData)
	equal(t, "the root disk's origin in a new cluster", w.origin(both), backup)
}

func TestARebuildStaysOneWhenOnlyTheRestoreIsTakenBack(t *testing.T) {
	w := rebuildingWorld(t, "{restoreFrom: {backup: nightly}}")
	w.settle()
	w.settle()
	w.edit("{rebuildToken: '2', restoreFrom: {backup: weekly}}")
	w.edit("{restoreFrom: {backup: nightly}}")
	equal(t, "the root disk's origin", w.origin(restoredRoot+".rd4735e3a"), "debian.qcow2")
}

func TestRebuildReservesALeasedAddress(t *testing.T) {
	for source, want := range map[v1alpha1.AddressSource][]v1alpha1.IPAddress{v1alpha1.SourceLease: {"10.0.0.7"}, v1alpha1.SourceAgent: nil} {
		w := readyWorld(t, "{}")
		w.Observed.Domain.Status.AtProvider.Interfaces = []v1alpha1.InterfaceObservation{{Name: "eth0", Addresses: []string{"10.0.0.7"}, Source: source}}
		w.compose()
		equal(t, "the addresses before a rebuild", w.domain().Interfaces[0].Addresses, nil)
		w.edit("rebuildToken: '2'")
		w.settle()
		w.settle()
		w.wantCondition(xpv2.ReasonAvailable)
		equal(t, "the addresses after it", w.domain().Interfaces[0].Addresses, want)
		w.edit("network: office")
		w.compose()
		equal(t, "the addresses in another network", w.domain().Interfaces[0].Addresses, nil)
	}
}

// In whatever order edits and the provider's work come, the last disks that the machine was Ready on stay, and no running guest gets others.
func TestRebuildsAndRestoresLoseNoDisk(t *testing.T) {
	edits := []string{
		"{restoreFrom: null}", "{restoreFrom: {backup: nightly}}", "{restoreFrom: {backup: weekly}}",
		"{rebuildToken: '', image: debian}", "{rebuildToken: '2', image: ubuntu}", "{rebuildToken: '3', image: typo}",
	}
	rapid.Check(t, func(r *rapid.T) {
		w, lastReady := rebuildingWorld(t, rapid.SampledFrom(edits).Draw(r, "first edit")), []Key{"root", "data-db"}
		for range 40 {
			had, origins := w.Observed.Domain.Spec.ForProvider, map[Key]string{}
			for key := range w.Desired.Volumes {
				if w.Observed.state(key).made {
					origins[key] = w.origin(key)
				}
			}
			if rapid.IntRange(0, 7).Draw(r, "step") == 0 {
				w.decode(rapid.SampledFrom(edits).Draw(r, "edit"), &w.Claim.Spec)
			} else {
				w.carryOut(rapid.SampledFrom(w.Observed.keys()).Draw(r, "resource"))
			}
			running := w.Observed.Domain.Status.AtProvider.State != v1alpha1.DomainStopped
			w.compose()
			if now := w.domain().Disks; now[0].VolumeRef.Name != had.Disks[0].VolumeRef.Name && (running || had.PowerState != v1alpha1.PowerStopped) {
				r.Fatalf("a guest that may run gets the disks %v", now)
			}
			for key, origin := range origins {
				if w.Desired.Volumes[key] != nil && w.origin(key) != origin {
					r.Fatalf("%s was made from %q, and now names %q", key, origin, w.origin(key))
				}
			}
			if w.Condition.Reason == xpv2.ReasonAvailable {
				lastReady = machine{spec: w.Claim.Spec}.wantedDisks()
			}
			if slices.ContainsFunc(lastReady, func(key Key) bool { return w.Desired.Volumes[key] == nil }) {
				r.Fatalf("of %v only %v are left", lastReady, sortedKeys(w.Desired.Volumes))
			}
		}
	})
}
