package compose

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

const (
	deleteDisk = "dataDisks: [{name: data, size: 1Gi, reclaimPolicy: Delete}]"
	retainDisk = "dataDisks: [{name: data, size: 1Gi, reclaimPolicy: Retain}]"
	keyData    = Key("data-data")
)

func TestAMistakeHoldsBackOnlyItsOwnField(t *testing.T) {
	for mistake, want := range map[string]Condition{
		"network: ofice, address: 10.0.0.9": {ReasonUnknownNetwork, `network "ofice" is not offered`},
		"image: fedora":                     {v1alpha1.ReasonInvalid, `set image back to "debian"`},
		"location: moon":                    {v1alpha1.ReasonInvalid, `set location back to "default"`},
	} {
		t.Run(mistake, func(t *testing.T) {
			w := readyWorld(t, "{address: 192.168.0.9, "+deleteDisk+"}")
			interfaces, root := w.domain().Interfaces, sortedJSON(w.Desired.Volumes[keyRoot])
			w.edit("{cpus: 2, " + retainDisk + ", " + mistake + "}")
			w.settle()
			w.wantCondition(want.Reason, want.Message)
			equal(t, "the disk's policies", w.Desired.Volumes[keyData].Spec.ManagementPolicies, retainPolicies)
			equal(t, "vcpus", *w.domain().VCPUs, 2)
			equal(t, "the interfaces", w.domain().Interfaces, interfaces)
			equal(t, "the root disk", sortedJSON(w.Desired.Volumes[keyRoot]), root)
			equal(t, "status.applied.cpus", w.Status.Applied.CPUs, 1)
		})
	}
}

func TestStatusSaysRetainOnlyOnceTheVolumeDoes(t *testing.T) {
	w := readyWorld(t, deleteDisk)
	w.edit(retainDisk)
	equal(t, "as the edit is composed", w.Status.DataDisks[0].ReclaimPolicy, Delete)
	w.compose()
	equal(t, "after it", w.Status.DataDisks[0].ReclaimPolicy, Retain)
	w.edit(deleteDisk)
	equal(t, "as Delete is composed", w.Status.DataDisks[0].ReclaimPolicy, Delete)
}

func TestARemovedDiskKeepsItsVolumeUntilTheMachineLetsGo(t *testing.T) {
	w := readyWorld(t, deleteDisk)
	volume := sortedJSON(w.Desired.Volumes[keyData])
	w.edit("dataDisks: []")
	equal(t, "the Domain's disks", len(w.domain().Disks), 1)
	w.compose()
	w.report(KeyMachine, xpv2.ReasonAvailable, "")
	w.compose()
	equal(t, "the Volume while the guest has it", sortedJSON(w.Desired.Volumes[keyData]), volume)

	w.edit(deleteDisk)
	equal(t, "the Domain's disks when it is listed again", len(w.domain().Disks), 2)
	w.edit("dataDisks: []")
	w.settle()
	equal(t, "the Volumes at the end", sortedKeys(w.Desired.Volumes), []Key{keyRoot})
}

func TestAMachineIsNotGivenAVolumeThatIsBeingDeleted(t *testing.T) {
	w := readyWorld(t, "{}")
	w.edit(deleteDisk)
	equal(t, "the disks before the Volume is seen", len(w.domain().Disks), 1)
	w.Observed.Volumes[keyData].DeletionTimestamp = new(metav1.Now())
	w.settle()
	w.wantCondition(xpv2.ReasonDeleting, "dataDisks[data]")
	equal(t, "the disks while it is being deleted", len(w.domain().Disks), 1)

	delete(w.Observed.Volumes, keyData)
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
	equal(t, "the disks once it is made again", len(w.domain().Disks), 2)

	w.Observed.Volumes[keyData].DeletionTimestamp = new(metav1.Now())
	w.compose()
	w.wantCondition(xpv2.ReasonDeleting, "set its reclaimPolicy to Retain")
	equal(t, "the disks of a machine that has it already", len(w.domain().Disks), 2)
}

// waitingWorld has a machine whose image is missing from the host.
func waitingWorld(t *testing.T, fields string) *world {
	t.Helper()
	w := newWorld(t, fields)
	w.compose()
	w.report(keyRoot, v1alpha1.ReasonWaitingForDependency, "backingStore: there is no volume")
	w.compose()
	return w
}

func TestAnImageOrLocationIsCorrectedWhileNothingIsMade(t *testing.T) {
	for _, c := range []struct {
		edit         string
		made, kept   []Key
		base, config string
	}{
		{"image: fedora", nil, []Key{keyData}, "fedora.qcow2", "kvm1"},
		{"image: fedora", []Key{keyData}, []Key{keyData}, "fedora.qcow2", "kvm1"},
		{"location: far", nil, nil, "debian.qcow2", "kvm2"},
	} {
		t.Run(c.edit, func(t *testing.T) {
			w := waitingWorld(t, retainDisk)
			for _, key := range c.made {
				w.carryOut(key)
			}
			w.compose()
			equal(t, "whether the image may be corrected", w.Status.Image == "", true)
			equal(t, "whether the location may be corrected", w.Status.Location == "", len(c.made) == 0)

			w.edit(c.edit)
			w.compose()
			equal(t, "the root disk's policies", w.Desired.Volumes[keyRoot].Spec.ManagementPolicies, observePolicies)
			for _, key := range w.Observed.keys() {
				w.report(key, v1alpha1.ReasonHostUnreachable, "no answer")
			}
			w.compose()
			equal(t, "what is kept", w.Observed.keys(), c.kept)

			w.settle()
			w.wantCondition(xpv2.ReasonAvailable)
			root := w.Desired.Volumes[keyRoot].Spec
			equal(t, "the base", root.ForProvider.BackingStore.Volume.Name, c.base)
			equal(t, "the config", root.ProviderConfigReference.Name, c.config)
			equal(t, "status.image", w.Status.Image, w.Claim.Spec.Image)
		})
	}
}

func TestADiskThatIsMadeDuringACorrectionStays(t *testing.T) {
	w := waitingWorld(t, "{}")
	w.edit("image: fedora")
	w.carryOut(keyRoot)
	w.settle()
	w.wantCondition(v1alpha1.ReasonInvalid, `set image back to "debian"`)
	equal(t, "status.image", w.Status.Image, "debian")
	w.edit("image: debian")
	w.wantCondition(xpv2.ReasonAvailable)
}

func TestAPlacementWithoutNamesGetsThemOnlyWhileItsDiskWaits(t *testing.T) {
	for _, made := range []bool{true, false} {
		w := waitingWorld(t, "{}")
		if made {
			w.settle()
		}
		for _, key := range w.Observed.keys() {
			annotations := w.Observed.state(key).Annotations
			annotations[AnnotationPlacement] = strings.NewReplacer(`"imageName":"debian",`, "", `"locationName":"default",`, "").Replace(annotations[AnnotationPlacement])
		}
		w.compose()
		equal(t, "whether it has the names", strings.Contains(w.Desired.Domain.Annotations[AnnotationPlacement], "imageName"), !made)
		equal(t, "whether the image may be corrected", w.Status.Image == "", !made)
	}
}

func TestAPlacementOfALaterReleaseIsLeftAlone(t *testing.T) {
	w := readyWorld(t, "{}")
	for _, key := range w.Observed.keys() {
		annotations := w.Observed.state(key).Annotations
		annotations[AnnotationPlacement] = strings.Replace(annotations[AnnotationPlacement], `"version":1`, `"version":2`, 1)
	}
	w.compose()
	equal(t, "frozen", w.Frozen, true)
}

func TestASizeIsTakenBackInTwoSteps(t *testing.T) {
	for name, c := range map[string]struct {
		world    func(*testing.T, string) *world
		policies xpv2.ManagementPolicies
	}{"made": {readyWorld, nil}, "not made": {waitingWorld, observePolicies}} {
		t.Run(name, func(t *testing.T) {
			w := c.world(t, "diskSize: 2Ti")
			w.edit("diskSize: 2Gi")
			root := w.Desired.Volumes[keyRoot].Spec
			equal(t, "the first capacity", root.ForProvider.Capacity, "")
			equal(t, "the first policies", root.ManagementPolicies, c.policies)
			w.compose()
			root = w.Desired.Volumes[keyRoot].Spec
			equal(t, "the second capacity", root.ForProvider.Capacity.String(), "2Gi")
			equal(t, "the second policies", root.ManagementPolicies, nil)
		})
	}
}

func TestARestartIsPendingUntilTheDomainHasDoneIt(t *testing.T) {
	w := readyWorld(t, "{}")
	status := &w.Observed.Domain.Status
	status.SetConditions(xpv2.Condition{Type: v1alpha1.TypeRestartRequired, Status: corev1.ConditionTrue})
	status.AtProvider.PendingChanges = []string{"cloudInit", "disks[vdb]", "interfaces[eth0].network", "maxVcpus", "memory", "powerState", "vcpus", "virtType"}
	w.compose()
	equal(t, "pendingChanges", w.Status.PendingChanges, []string{"cpus", "dataDisks", "memory", "network", "platform", "userData"})
	w.wantCondition(xpv2.ReasonAvailable, "set a new restartToken")

	w.edit("restartToken: now")
	w.wantCondition(ReasonUpdating)
	w.compose()
	w.wantCondition(ReasonUpdating)
	equal(t, "the applied token before the restart", w.Status.Applied.RestartToken, "")
	w.settle()
	equal(t, "the applied token after it", w.Status.Applied.RestartToken, "now")
}

func TestANamespaceThatStartsWithADigitReservesNoHostName(t *testing.T) {
	w := readyWorld(t, "{address: 10.0.0.9, claimRef: {namespace: 3d, name: web}}")
	equal(t, "the interfaces", w.domain().Interfaces, []v1alpha1.Interface{{Name: "eth0", Network: "lan", Addresses: []v1alpha1.IPAddress{"10.0.0.9"}}})
}

func TestTheDefaultUserIsKeptWhereUserDataMayDropIt(t *testing.T) {
	const keys = `sshAuthorizedKeys: ["ssh-ed25519 AAAA"], `
	for fields, want := range map[string]bool{
		keys + `userData: "#cloud-config\nusers: [bob]"`:           true,
		keys + `userData: "Content-Type: multipart/mixed\n\nYWJj"`: true,
		keys + `userData: "#include\nhttp://config.example/web"`:   true,
		keys + `userData: "#cloud-config\npackages: [nginx]"`:      false,
		keys + `userData: "#!/bin/sh\nusers"`:                      false,
		keys:                                                       false,
		`userData: "#cloud-config\nusers: [bob]"`:                  false,
	} {
		equal(t, "vendor-data for "+fields, readyWorld(t, "{"+fields+"}").domain().CloudInit.VendorData != nil, want)
	}
}
