package compose

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

const testCatalogue = `
namespace: machines
locations:
  default:
    providerConfig: kvm1
    pool: disks
    networks: {default: {network: lan}, office: {bridge: br0}}
    images: {debian: {pool: images, volume: debian.qcow2}, fedora: {pool: images, volume: fedora.qcow2, firmware: efi}}
  far:
    providerConfig: kvm2
    pool: vg0
    networks: {default: {bridge: br1}}
    images: {debian: {pool: images, volume: debian.qcow2}}
`

// world takes a claim through compositions. Its methods stand for the team, Crossplane and the provider.
type world struct {
	Input
	Result

	t *testing.T
	// groups are the cluster's HostGroups.
	groups map[string]*v1alpha1.HostGroup
}

func newWorld(t *testing.T, fields string) *world {
	t.Helper()
	w := &world{t: t}
	w.decode("{rack: {spec: {hosts: [kvm1, kvm3]}}, other: {spec: {hosts: [kvm1]}}, elsewhere: {spec: {hosts: [kvm3]}}}", &w.groups)
	w.Observed.Volumes = map[Key]*ObservedVolume{}
	w.decode(`{apiVersion: compute.libvirt.crossplane.io/v1alpha1, kind: XVirtualMachine, metadata: {name: web-x}, spec: {claimRef: {namespace: shop, name: web},
		image: debian, location: default, network: default, cpus: 1, memory: 1Gi, powerState: Running}}`, &w.Claim)
	w.offer(testCatalogue)
	w.decode(fields, &w.Claim.Spec)
	return w
}

// readyWorld has a machine that is made and Ready.
func readyWorld(t *testing.T, fields string) *world {
	t.Helper()
	w := newWorld(t, fields)
	w.settle()
	w.wantCondition(xpv2.ReasonAvailable)
	return w
}

func (w *world) decode(text string, into any) {
	w.t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, "\t", " ")))
	if err == nil {
		err = json.Unmarshal(encoded, into)
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) offer(catalogue string) {
	w.t.Helper()
	w.decode(catalogue, &w.Catalogue)
}

func (w *world) edit(fields string) {
	w.t.Helper()
	w.decode(fields, &w.Claim.Spec)
	w.Claim.Generation++
	w.compose()
}

// compose applies a result as Crossplane does.
func (w *world) compose() {
	w.t.Helper()
	w.Groups = nil
	if w.Result = Compose(w.Input); w.NeededGroup != "" {
		w.Groups = map[string]*v1alpha1.HostGroup{w.NeededGroup: w.groups[w.NeededGroup]}
		w.Result = Compose(w.Input)
	}
	w.Claim.Status.SetConditions(xpv2.Condition{Type: TypeMachineReady, Reason: w.Condition.Reason},
		xpv2.Condition{Type: xpv2.TypeReady, Reason: w.Condition.Reason, ObservedGeneration: w.Claim.Generation})
	if w.Frozen {
		return
	}
	w.Claim.Status.Status = Status{}
	w.decode(sortedJSON(w.Status), &w.Claim.Status.Status)
	volumes := map[Key]*ObservedVolume{}
	for key, desired := range w.Desired.Volumes {
		if volumes[key] = w.Observed.Volumes[key]; volumes[key] == nil {
			volumes[key] = &ObservedVolume{}
		}
		apply(w, desired, &volumes[key].Resource)
	}
	w.Observed.Volumes = volumes
	if w.Desired.Domain == nil {
		w.Observed.Domain = nil
		return
	}
	if w.Observed.Domain == nil {
		w.Observed.Domain = &ObservedDomain{}
	}
	apply(w, w.Desired.Domain, &w.Observed.Domain.Resource)
}

func apply[P any](w *world, desired, observed *Resource[P]) {
	var next Resource[P]
	w.decode(sortedJSON(desired), &next)
	next.Generation, next.DeletionTimestamp = observed.Generation, observed.DeletionTimestamp
	if !reflect.DeepEqual(next.Spec, observed.Spec) {
		next.Generation++
	}
	*observed = next
}

// report sets a resource's Ready condition for its present spec.
func (w *world) report(key Key, reason xpv2.ConditionReason, message string) {
	ready := xpv2.Condition{Type: xpv2.TypeReady, Status: corev1.ConditionFalse, Reason: reason, Message: message, ObservedGeneration: w.Observed.state(key).Generation}
	if reason == xpv2.ReasonAvailable {
		ready.Status = corev1.ConditionTrue
	}
	if key == KeyMachine {
		w.Observed.Domain.Status.SetConditions(ready)
	} else {
		w.Observed.Volumes[key].Status.SetConditions(ready)
	}
}

// carryOut makes a resource on the host as its spec says.
func (w *world) carryOut(key Key) {
	w.report(key, xpv2.ReasonAvailable, "")
	if volume := w.Observed.Volumes[key]; volume != nil {
		volume.Status.Identity = &v1alpha1.Identity{Name: volume.Name}
		volume.Status.AtProvider = v1alpha1.VolumeObservation{Path: "/pool/" + volume.Name, Capacity: volume.Spec.ForProvider.Capacity.String()}
		return
	}
	domain := w.Observed.Domain
	domain.Status.Identity, domain.Status.AtProvider.Disks = &v1alpha1.Identity{Name: domain.Name}, nil
	domain.Status.AtProvider.State = v1alpha1.DomainState(domain.Spec.ForProvider.PowerState)
	for _, disk := range domain.Spec.ForProvider.Disks {
		domain.Status.AtProvider.Disks = append(domain.Status.AtProvider.Disks, v1alpha1.DiskObservation{Source: "/pool/" + disk.VolumeRef.Name})
	}
}

// settle lets Crossplane and the provider work until they have done all that they can.
func (w *world) settle() {
	w.t.Helper()
	for range 4 {
		w.compose()
		for _, key := range w.Observed.keys() {
			if slices.Equal(w.Observed.state(key).policies, observePolicies) {
				w.report(key, v1alpha1.ReasonWaitingForDependency, "managementPolicies do not allow Create")
			} else {
				w.carryOut(key)
			}
		}
	}
	w.compose()
}

func (w *world) domain() DomainParameters {
	return w.Desired.Domain.Spec.ForProvider
}

func (w *world) wantCondition(reason xpv2.ConditionReason, phrases ...string) {
	w.t.Helper()
	if w.Condition.Reason != reason || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(w.Condition.Message, phrase) }) {
		w.t.Errorf("got %+v, want %s with %q", w.Condition, reason, phrases)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
