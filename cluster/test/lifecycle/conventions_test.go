//go:build e2e

package lifecycle

import (
	"reflect"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

func TestTheExternalNameIsTheLibvirtNameAndCannotChange(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		plain, named := k.build(e), k.build(e)
		named.SetName("named")
		named.SetWriteConnectionSecretToReference(nil)
		chosen := e.Name("Chosen_1")
		meta.SetExternalName(named, chosen)
		e.Create(plain, named)
		e.WaitReady(plain, named)
		for r, want := range map[managed]string{plain: plain.GetName(), named: chosen} {
			if _, err := k.dump(e, want); err != nil || !reflect.DeepEqual(r.GetAnnotations(), map[string]string{meta.AnnotationKeyExternalName: want}) {
				t.Errorf("%s has the annotations %v, and reading %s gave %v", r.GetName(), r.GetAnnotations(), want, err)
			}
		}

		e.Update(named, func() { meta.SetExternalName(named, e.Name("renamed")) })
		e.WaitReason(named, v1alpha1.ReasonInvalid, "back to", chosen)
		k.wantGone(t, e, e.Name("renamed"))
		e.Remove(named)
		k.wantGone(t, e, chosen)
	})
}

func TestAUsageKeepsTheConfigUntilItsResourceIsGone(t *testing.T) {
	t.Parallel()
	forEachKind(t, func(t *testing.T, e *harness.Env, k kind) {
		r, config := k.build(e), e.ClusterConfig(e.Config, e.URI())
		e.Create(r)
		e.WaitReady(r)
		usage := &v1alpha1.ProviderConfigUsage{ObjectMeta: metav1.ObjectMeta{Name: string(r.GetUID())}}
		e.Get(usage)
		user := usage.ResourceReference
		if user.Kind != reflect.TypeOf(r).Elem().Name() || user.Name != r.GetName() || usage.ProviderConfigReference != *r.GetProviderConfigReference() ||
			usage.Labels[xpv2.LabelKeyProviderName] != e.Config || !metav1.IsControlledBy(usage, r) {
			t.Errorf("the usage is %+v", usage)
		}

		e.Delete(config)
		e.WaitFor(config, "one user that keeps it", func() bool {
			return config.Status.Users == 1 && strings.Contains(config.GetCondition("Terminating").Message, r.GetName())
		})
		e.Remove(r)
		k.wantGone(t, e, r.GetName())
		e.WaitGone(usage, config)
	})
}

func TestTheCategoryListsEachKindAndNoUsages(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	var want []string
	for name, k := range kinds {
		r := k.build(e)
		e.Create(r)
		e.WaitReady(r)
		want = append(want, strings.ToLower(name)+"."+v1alpha1.Group+"/"+r.GetName())
	}
	listed := e.Kubectl("get", "libvirt", "--output=name")
	if err := harness.Contains(listed, want...); err != nil || strings.Contains(listed, "providerconfigusage") {
		t.Errorf("kubectl get libvirt lists\n%s", listed)
	}
}

// The API server warns about the name of each of Crossplane's finalizers whenever one is added.
func TestAWarningOfTheAPIServerIsLoggedOnce(t *testing.T) {
	t.Parallel()
	before := len(harness.ProviderLog(t))
	for range 3 {
		e := harness.New(t)
		volume := blank(e, "it")
		e.Create(volume)
		e.WaitReady(volume)
	}
	logged := harness.ProviderLog(t)[before:]
	for _, finalizer := range []string{"finalizer.managedresource.crossplane.io", "in-use.crossplane.io"} {
		if n := strings.Count(logged, finalizer); n > 1 {
			t.Errorf("%d lines of the log are about %s", n, finalizer)
		}
	}
}
