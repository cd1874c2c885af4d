//go:build e2e

// Package firstboot tests first-boot config, XML patches and the import command against the lab.
package firstboot

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const emptyIgnition = `{"ignition":{"version":"3.4.0"}}`

func value(text string) v1alpha1.Content { return v1alpha1.Content{Value: &text} }

func fromSecret(secret *corev1.Secret, key string) *v1alpha1.Content {
	return &v1alpha1.Content{SecretKeyRef: &v1alpha1.KeyReference{Name: secret.Name, Key: key}}
}

func secretWith(e *harness.Env, key, text string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: e.Meta("source"), Data: map[string][]byte{key: []byte(text)}}
}

// stopped is a domain that is defined and never boots.
func stopped(e *harness.Env, short string) *v1alpha1.Domain {
	domain := e.Domain(short)
	domain.Spec.ForProvider.PowerState = v1alpha1.PowerStopped
	return domain
}

// readyPool is an empty pool, and the way to put generated volumes in it.
func readyPool(e *harness.Env) (*v1alpha1.Pool, v1alpha1.GeneratedVolume) {
	pool := e.Pool("pool")
	e.Create(pool)
	e.WaitReady(pool)
	return pool, v1alpha1.GeneratedVolume{Pool: pool.Name}
}

// find gives the elements at a path in the output of virsh.
func find(t *testing.T, xml, path string) []*etree.Element {
	t.Helper()
	doc := etree.NewDocument()
	harness.Must(t, doc.ReadFromString(xml))
	return doc.FindElements(path)
}

// generatedFiles are the first-boot files that a domain's XML names, sorted: cloud-init, Combustion, Ignition.
func generatedFiles(t *testing.T, e *harness.Env, domain *v1alpha1.Domain, flags ...string) []string {
	t.Helper()
	var files []string
	for _, element := range find(t, e.Virsh(append([]string{"dumpxml", domain.Name}, flags...)...), "//*[@file]") {
		if file := element.SelectAttrValue("file", ""); strings.HasPrefix(filepath.Base(file), domain.Status.AtProvider.UUID+"-") {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
}

// waitForFiles waits until a pool's folder holds exactly these files.
func waitForFiles(e *harness.Env, pool *v1alpha1.Pool, want ...string) {
	e.Eventually(func() error {
		got, err := filepath.Glob(pool.Spec.ForProvider.Path + "/*")
		if err == nil && !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			err = fmt.Errorf("the pool holds %v, want %v", got, want)
		}
		return err
	})
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	harness.Must(t, err)
	return string(content)
}

// records gives the XML of every libvirt secret that mentions text.
func records(e *harness.Env, text string) []string {
	var found []string
	for _, id := range strings.Fields(e.Virsh("secret-list")) {
		// The list has a second column, and on a shared host a secret may go in between.
		if len(id) != len("00000000-0000-0000-0000-000000000000") {
			continue
		}
		if xml, err := e.TryVirsh("secret-dumpxml", id); err == nil && strings.Contains(xml, text) {
			found = append(found, xml)
		}
	}
	return found
}

func conditioned(t *testing.T, object client.Object) harness.Managed {
	t.Helper()
	resource, ok := object.(harness.Managed)
	if !ok {
		t.Fatalf("%T is not a managed resource", object)
	}
	return resource
}
