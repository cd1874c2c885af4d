//go:build e2e

// Package lifecycle tests what all managed kinds share: Crossplane's conventions, ownership, references and the connection secret.
package lifecycle

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

type managed interface {
	lifecycle.Resource
	harness.Managed
}

// A kind is all that the tests need to know of one managed kind. A new kind needs one row in kinds.
type kind struct {
	// build returns a resource that becomes Ready without any other.
	build func(e *harness.Env) managed
	// byHand makes an object that a resource from build can take over.
	byHand func(e *harness.Env, r managed)
	// dump returns text that changes if the object is replaced, and fails if there is no object.
	dump func(e *harness.Env, name string) (string, error)
	// diverge makes the object differ from the spec in a way that Update repairs, and converged says whether it has.
	diverge   func(t *testing.T, e *harness.Env, r managed)
	converged func(e *harness.Env, name string) bool
	// record returns the virsh arguments that print the XML with the ownership record, and the command that defines that XML.
	record func(e *harness.Env, name string) (dump []string, define string)
}

var kinds = map[string]kind{
	"Pool": {
		build: func(e *harness.Env) managed { return e.Pool("it") },
		byHand: func(e *harness.Env, r managed) {
			pool, _ := r.(*v1alpha1.Pool)
			e.Virsh("pool-define-as", pool.Name, "dir", "--target", pool.Spec.ForProvider.Path)
			e.Virsh("pool-start", pool.Name, "--build")
		},
		dump:      func(e *harness.Env, name string) (string, error) { return e.TryVirsh("pool-uuid", name) },
		diverge:   func(_ *testing.T, e *harness.Env, r managed) { e.Virsh("pool-autostart", r.GetName(), "--disable") },
		converged: func(e *harness.Env, name string) bool { return shows(e.Virsh("pool-info", name), "Autostart: yes") },
		record: func(_ *harness.Env, name string) ([]string, string) {
			return []string{"secret-dumpxml", owner.PoolRecordUUID(name)}, "secret-define"
		},
	},
	"Volume": {
		build: func(e *harness.Env) managed { return blank(e, "it") },
		byHand: func(e *harness.Env, r managed) {
			e.Virsh("vol-create-as", e.SharedPool(), r.GetName(), "8M", "--format", "qcow2")
		},
		dump: func(e *harness.Env, name string) (string, error) {
			path, err := e.TryVirsh("vol-path", name, "--pool", e.SharedPool())
			if err != nil {
				return "", err
			}
			return e.TryRun("stat", "--format", "%i %s %y", path)
		},
		// No change to a volume on the host is ever undone, so this edits the spec.
		diverge: func(t *testing.T, e *harness.Env, r managed) {
			patch(t, e, r, `{"spec": {"forProvider": {"capacity": "16Mi"}}}`)
		},
		converged: func(e *harness.Env, name string) bool {
			return shows(e.Virsh("vol-info", name, "--pool", e.SharedPool()), "Capacity: 16.00 MiB")
		},
		record: func(e *harness.Env, name string) ([]string, string) {
			return []string{"secret-dumpxml", owner.VolumeRecordUUID(e.SharedPool(), name)}, "secret-define"
		},
	},
	"Network": {
		build: func(e *harness.Env) managed {
			network := e.Network("it")
			network.Spec.ForProvider = v1alpha1.NetworkParameters{Mode: "isolated"}
			return network
		},
		byHand: func(e *harness.Env, r managed) {
			e.VirshXML(fmt.Sprintf("<network><name>%s</name></network>", r.GetName()), "net-define")
			e.Virsh("net-start", r.GetName())
		},
		dump: func(e *harness.Env, name string) (string, error) {
			return e.TryVirsh("net-dumpxml", name, "--inactive")
		},
		diverge:   func(_ *testing.T, e *harness.Env, r managed) { e.Virsh("net-autostart", r.GetName(), "--disable") },
		converged: func(e *harness.Env, name string) bool { return shows(e.Virsh("net-info", name), "Autostart: yes") },
		record: func(_ *harness.Env, name string) ([]string, string) {
			return []string{"net-dumpxml", "--inactive", name}, "net-define"
		},
	},
	"Domain": {
		build: func(e *harness.Env) managed { return stopped(e, "it") },
		byHand: func(e *harness.Env, r managed) {
			e.VirshXML(fmt.Sprintf("<domain type='qemu'><name>%s</name><memory unit='MiB'>192</memory><os><type>hvm</type></os></domain>", r.GetName()), "define")
		},
		dump:      func(e *harness.Env, name string) (string, error) { return e.TryVirsh("dumpxml", name) },
		diverge:   func(_ *testing.T, e *harness.Env, r managed) { e.Virsh("autostart", r.GetName()) },
		converged: func(e *harness.Env, name string) bool { return shows(e.Virsh("dominfo", name), "Autostart: disable") },
		record:    func(_ *harness.Env, name string) ([]string, string) { return []string{"dumpxml", name}, "define" },
	},
}

func TestEveryManagedKindHasARow(t *testing.T) {
	t.Parallel()
	scheme := runtime.NewScheme()
	harness.Must(t, v1alpha1.AddToScheme(scheme))
	for name, goType := range scheme.KnownTypes(v1alpha1.SchemeGroupVersion) {
		// A Snapshot cannot be made by hand or repaired, and needs a machine. Package snapshot has its tests.
		if _, has := kinds[name]; name != "Snapshot" && has != reflect.PointerTo(goType).Implements(reflect.TypeFor[lifecycle.Resource]()) {
			t.Errorf("%s has a row: %t", name, has)
		}
	}
}

// shows says whether virsh's output holds some words, however it aligns them.
func shows(output, words string) bool {
	return strings.Contains(strings.Join(strings.Fields(output), " "), words)
}

// patch edits a resource with a merge patch, which unlike the Go types can hold an empty list.
func patch(t *testing.T, e *harness.Env, r managed, body string) {
	t.Helper()
	harness.Must(t, e.Client.Patch(t.Context(), r, client.RawPatch(types.MergePatchType, []byte(body))))
}

func forEachKind(t *testing.T, test func(t *testing.T, e *harness.Env, k kind)) {
	t.Helper()
	for name, k := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, harness.New(t), k)
		})
	}
}

// keep returns a check that the object is still as it is now.
func (k kind) keep(t *testing.T, e *harness.Env, name string) func() {
	t.Helper()
	before, err := k.dump(e, name)
	harness.Must(t, err)
	return func() {
		t.Helper()
		if after, err := k.dump(e, name); err != nil || after != before {
			t.Errorf("%s has changed from\n%s\nto\n%s %v", name, before, after, err)
		}
	}
}

func (k kind) wantGone(t *testing.T, e *harness.Env, name string) {
	t.Helper()
	if found, err := k.dump(e, name); err == nil {
		t.Errorf("%s is still on the host: %s", name, found)
	}
}

func blank(e *harness.Env, short string) *v1alpha1.Volume {
	return e.Volume(short, v1alpha1.VolumeParameters{Capacity: harness.Quantity("8Mi")})
}

func stopped(e *harness.Env, short string) *v1alpha1.Domain {
	domain := e.Domain(short)
	domain.Spec.ForProvider.PowerState = "Stopped"
	return domain
}

func annotate(r managed, key, value string) {
	meta.AddAnnotations(r, map[string]string{key: value})
}

// anew is a resource as it would be applied a second time.
func anew(r managed) managed {
	copied, _ := r.DeepCopyObject().(managed)
	return copied
}
