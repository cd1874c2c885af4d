//go:build e2e

package manifests_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/beevik/etree"
	xpresource "github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// hostCount is how many samples are on a host at a time. Each needs a host to itself, since samples repeat names and subnets.
// One that uses a HostGroup takes them all.
const hostCount = 3

var hostOptions = harness.HostOptions{TLS: true}

// exampleDomains has, for some examples, their domains and what sets the XML of each apart.
var exampleDomains = map[string]map[string][]string{
	"examples/domains/ubuntu.yaml":  {"ubuntu": {"//disk[serial='cidata']", "//disk/backingStore/source"}},
	"examples/domains/flatcar.yaml": {"flatcar": {"//sysinfo/entry[@name='opt/org.flatcar-linux/config']"}},
	"examples/domains/talos.yaml": {
		"talos-control":  {"//disk[@device='cdrom']/source", "//os/boot[1][@dev='hd']", "//os/boot[2][@dev='cdrom']"},
		"talos-worker-1": {"//disk[@device='cdrom']/source"},
		"talos-worker-2": {"//disk[@device='cdrom']/source"},
	},
	"examples/domains/windows-11.yaml": {"windows-11": {
		"//firmware/feature[@name='secure-boot'][@enabled='yes']", "//tpm/backend[@version='2.0']", "//hyperv/relaxed", "//clock[@offset='localtime']",
		"//disk[@device='cdrom'][2]", "//graphics[@type='vnc']",
	}},
	"examples/domains/gpu-passthrough.yaml": {"gpu": {"//hostdev[@managed='yes'][2]", "//hugepages/page", "//vcpupin[4]", "//numatune", "//kvm/hidden[@state='on']"}},
	"examples/domains/block-devices.yaml":   {"block-devices": {"//disk[@type='block'][2][wwn]", "//interface[@type='direct']", "//watchdog"}},
}

// neverWanted is what libvirt adds to a domain when a recipe puts a disk in an unfortunate place.
var neverWanted = []string{"//controller[@type='sata'][@index='1']", "//controller[@model='lsilogic']"}

func TestEverySampleWorksOnARealHost(t *testing.T) {
	t.Parallel()
	images, samples := newImageServer(t), findSamples(t)
	hosts := make(chan *harness.Host, hostCount)
	for range hostCount {
		hosts <- harness.NewHost(t, hostOptions)
	}
	// A cluster has only one catalogue.
	var catalogue sync.Mutex
	// Two samples that each held some of the hosts would wait for ever.
	var taking sync.Mutex
	for name := range exampleDomains {
		if !slices.ContainsFunc(samples, func(s sample) bool { return s.name == name }) {
			t.Errorf("there is no %s", name)
		}
	}
	shared := harness.New(t)
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			manifests, err := s.manifests()
			harness.Must(t, err)
			for _, m := range manifests {
				dryRun(t, shared, m.DeepCopy())
			}
			manifests = slices.DeleteFunc(manifests, func(m *manifest) bool { return !appliedKinds[m.GetKind()] || needsBackup(m) })
			if len(manifests) == 0 {
				return
			}
			if slices.ContainsFunc(manifests, needsCatalogue) {
				catalogue.Lock()
				t.Cleanup(catalogue.Unlock)
			}
			group := groupOf(manifests)
			var taken []*harness.Host
			taking.Lock()
			for len(taken) == 0 || (group != "" && len(taken) < hostCount) {
				host := <-hosts
				t.Cleanup(func() { hosts <- host })
				taken = append(taken, host)
			}
			taking.Unlock()
			site := &site{Env: harness.NewOn(t, taken[0]), t: t, images: images, samples: samples, sample: s, manifests: manifests, group: group}
			if group != "" {
				site.addGroup(taken)
			}
			site.prepare()
			site.apply()
			site.check()
		})
	}
}

// needsBackup is true of a Volume or a claim that reads or writes a snapshot's copies, which the snapshot and claim tests do for real.
func needsBackup(m *manifest) bool {
	spec := child(m.Object, "spec")
	return spec["restoreFrom"] != nil || spec["backups"] != nil || child(spec, "forProvider", "cloneFrom", "snapshotRef") != nil ||
		strings.HasPrefix(text(spec, "forProvider", "source", "url"), "s3://")
}

// dryRun asks the API server about a manifest exactly as it is written.
func dryRun(t *testing.T, e *harness.Env, m *manifest) {
	t.Helper()
	namespaced, err := e.Client.IsObjectNamespaced(m)
	harness.Must(t, err)
	if namespaced {
		m.SetNamespace(e.Namespace)
	}
	// The API server looks for the name only after it has validated the object.
	if err := e.Client.Create(t.Context(), m, client.DryRunAll, client.FieldValidation("Strict")); !apierrors.IsAlreadyExists(err) {
		harness.Must(t, err)
	}
}

// site is one sample on one host or one group, in a namespace of its own.
type site struct {
	*harness.Env

	t       *testing.T
	images  *imageServer
	samples []sample
	sample  sample
	// manifests are those of the sample, and then its stand-ins.
	manifests []*manifest
	// unstartable has the names of the pools whose storage the lab does not have.
	unstartable []string
	// group is the sample's name for its HostGroup, if it has one. members are that group's hosts, by their configs' names in the lab.
	group   string
	members map[string]*harness.Host
}

func (s *site) apply() {
	s.t.Cleanup(s.remove)
	for _, m := range s.manifests {
		namespaced, err := s.Client.IsObjectNamespaced(m)
		harness.Must(s.t, err)
		if namespaced {
			m.SetNamespace(s.Namespace)
		}
		s.Create(m)
	}
}

// remove leaves the host empty for the next sample. Claims go first, since they would make their resources again.
func (s *site) remove() {
	for _, m := range s.manifests {
		if isClaim(m) {
			s.Remove(m)
		}
	}
	for _, object := range s.Resources() {
		if r, ok := object.(xpresource.Managed); ok && !slices.Contains(r.GetManagementPolicies(), xpv2.ManagementActionAll) {
			err := s.TryUpdate(r, func() { r.SetManagementPolicies(xpv2.ManagementPolicies{xpv2.ManagementActionAll}) })
			harness.Must(s.t, client.IgnoreNotFound(err))
		}
	}
	for _, m := range s.manifests {
		s.Delete(m)
	}
	// A host that the sample has added ends before the Env does.
	s.WaitGone(s.Resources()...)
}

func (s *site) check() {
	for _, m := range s.manifests {
		switch kind := m.GetKind(); {
		case kind == kindSecret || kind == kindConfigMap || kind == kindCatalogue:
		case kind == kindPool && slices.Contains(s.unstartable, m.GetName()):
			s.waitDefined(m)
		case s.awaitsDomain(m):
			s.Eventually(func() error {
				return s.wantReady(m, func(c metav1.Condition) bool { return c.Reason == string(v1alpha1.ReasonWaitingForDependency) })
			})
		default:
			s.Eventually(func() error {
				return s.wantReady(m, func(c metav1.Condition) bool { return c.Status == metav1.ConditionTrue })
			})
		}
	}
	for _, object := range s.Resources() {
		if domain, ok := object.(*v1alpha1.Domain); ok {
			s.checkDomain(domain)
		}
		if warnings := slices.DeleteFunc(s.Warnings(object), isAboutOrder); len(warnings) > 0 && !slices.Contains(s.unstartable, object.GetName()) {
			s.t.Error(strings.Join(warnings, "\n"))
		}
	}
}

// isAboutOrder is true for the warning of a machine that was applied together with its pool, network or image, and came first.
func isAboutOrder(warning string) bool {
	return harness.Contains(warning, string(v1alpha1.ReasonUnschedulable), " "+schedule.CauseLacks+" ") == nil
}

// wantReady reads a resource of any kind, and requires its Ready condition to pass a test.
func (s *site) wantReady(m *manifest, passes func(metav1.Condition) bool) error {
	if err := s.TryGet(m); err != nil {
		return err
	}
	conditions, _, _ := unstructured.NestedSlice(m.Object, "status", "conditions")
	for _, condition := range conditions {
		c := condition.(map[string]any)
		text := func(key string) string { return fmt.Sprint(c[key]) }
		if text("type") == "Ready" && passes(metav1.Condition{Status: metav1.ConditionStatus(text("status")), Reason: text("reason"), Message: text("message")}) {
			return nil
		}
	}
	return fmt.Errorf("%s %s has the conditions %v", m.GetKind(), m.GetName(), conditions)
}

// waitDefined requires that libvirt took a pool's XML, and failed only on its storage or for lack of that storage driver.
func (s *site) waitDefined(pool *manifest) {
	s.Eventually(func() error {
		return s.wantReady(pool, func(c metav1.Condition) bool {
			return c.Reason == string(v1alpha1.ReasonStartFailed) || strings.Contains(c.Message, "missing backend for pool type")
		})
	})
}

func (s *site) checkDomain(domain *v1alpha1.Domain) {
	s.WaitReady(domain)
	if pending := domain.Status.AtProvider.PendingChanges; len(pending) > 0 && !isOnlyObserved(domain.GetManagementPolicies()) {
		s.t.Errorf("%s has pending changes: %v", domain.Name, pending)
	}
	xml := cmp.Or(s.members[domain.GetHost()], s.Host).Virsh("dumpxml", domain.Status.AtProvider.UUID)
	doc := etree.NewDocument()
	harness.Must(s.t, doc.ReadFromString(xml))
	for _, path := range exampleDomains[s.sample.name][domain.Name] {
		if doc.FindElement(path) == nil {
			s.t.Errorf("want %s in %s", path, xml)
		}
	}
	for _, path := range neverWanted {
		if doc.FindElement(path) != nil {
			s.t.Errorf("want no %s in %s", path, xml)
		}
	}
}

func isOnlyObserved(policies xpv2.ManagementPolicies) bool {
	return slices.Equal(policies, xpv2.ManagementPolicies{xpv2.ManagementActionObserve})
}
