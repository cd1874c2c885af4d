//go:build e2e

package faults

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// unless gives an error unless a condition holds.
func unless(holds bool, complaint string) error {
	if holds {
		return nil
	}
	return errors.New(complaint)
}

func waitUntil(e *harness.Env, what string, happened func() bool) {
	e.Eventually(func() error { return unless(happened(), "want "+what) })
}

// waitReconnected keeps the next fault from falling on a provider that has not yet recovered from the last.
func waitReconnected(e *harness.Env, p *proxy) {
	waitUntil(e, "the provider connected again", func() bool { return p.openLinks() >= 3 })
}

// lookAgain has the provider reconcile resources side by side, and waits until each has been reconciled or is gone.
func lookAgain(e *harness.Env, resources ...harness.Managed) {
	token := rand.Text()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, meta.AnnotationKeyReconcileRequestedAt, token))
	for _, resource := range resources {
		e.Eventually(func() error { return client.IgnoreNotFound(e.Client.Patch(context.Background(), resource, patch)) })
	}
	for _, resource := range resources {
		e.Eventually(func() error {
			if err := e.TryGet(resource); err != nil {
				return client.IgnoreNotFound(err)
			}
			return unless(resource.GetLastHandledReconcileAt() == token, "want "+resource.GetName()+" reconciled")
		})
	}
}

// waitEmpty is wantEmpty for a host on which deletions may outlast their resources. An object's record goes last.
func waitEmpty(t *testing.T, e *harness.Env, pools ...*v1alpha1.Pool) {
	t.Helper()
	e.Eventually(func() error {
		left := e.Virsh("list --all --name; net-list --all; secret-list")
		return unless(left == "", "left behind:\n"+left)
	})
	if wantEmpty(t, e, pools...); t.Failed() {
		t.FailNow()
	}
}
