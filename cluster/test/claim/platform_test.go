//go:build e2e

// Package claim_test tests VirtualMachine and Instance through Crossplane and its function.
package claim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

const crossplaneGroup = "apiextensions.crossplane.io"

// platform is the platform team of one test. Its namespace receives the machines of claims. It has copies
// of the installed Compositions that differ only in the catalogue's name, so that it can break its catalogue.
type platform struct {
	*harness.Env

	t       *testing.T
	network *v1alpha1.Network
	subnet  harness.Subnet
}

// newPlatform has a host to itself, and offers the image "tiny" there as the location "default".
func newPlatform(t *testing.T, more ...kind) *platform {
	t.Helper()
	e := harness.NewOn(t, harness.NewHost(t, harness.HostOptions{}))
	p := &platform{Env: e, t: t, network: e.Network("lan"), subnet: e.Subnet()}
	p.network.Spec.ForProvider.Subnets[0].CIDR = v1alpha1.CIDR(p.subnet.CIDR())
	p.Create(p.network)
	p.copyCompositions(more...)
	p.offer(p.location("default"))
	return p
}

func (p *platform) copyCompositions(more ...kind) {
	t := p.t
	t.Helper()
	for _, k := range append(more, virtualMachine, instance) {
		installed := object(schema.GroupVersionKind{Group: crossplaneGroup, Version: "v1", Kind: "Composition"}, "", k.composition)
		p.Get(installed)
		spec, err := yaml.Marshal(installed.Object["spec"])
		harness.Must(t, err)
		composition := object(installed.GroupVersionKind(), "", p.composition(k))
		composition.Object["spec"] = parse(t, strings.Replace(string(spec), "name: libvirt-catalogue", "name: "+p.Namespace, 1))
		p.Create(composition)
		t.Cleanup(func() { p.Delete(composition) })
	}
	t.Cleanup(func() { p.Delete(p.catalogue()) })
}

// in returns the same platform for a subtest.
func (p *platform) in(t *testing.T) *platform {
	sub := *p
	sub.t, sub.Env = t, p.For(t)
	return &sub
}

func (p *platform) composition(k kind) string { return p.Name(strings.ToLower(k.Kind)) }

func (p *platform) catalogue() *unstructured.Unstructured {
	return object(schema.GroupVersionKind{Group: crossplaneGroup, Version: "v1beta1", Kind: "EnvironmentConfig"}, "", p.Namespace)
}

// location is the catalogue's entry for the platform's host.
func (p *platform) location(name string) string {
	base := p.SharedBase()
	return fmt.Sprintf("%s: {providerConfig: %s, pool: %s, networks: {default: {network: %s}}, images: {tiny: {pool: %s, volume: %s}}}",
		name, p.Config, p.SharedPool(), p.network.Name, base.Pool, base.Name)
}

// offer makes or replaces the catalogue.
func (p *platform) offer(locations ...string) {
	p.t.Helper()
	data := parse(p.t, fmt.Sprintf("{namespace: %s, locations: {%s}}", p.Namespace, strings.Join(locations, ", ")))
	catalogue := p.catalogue()
	if p.TryGet(catalogue) == nil {
		p.Update(catalogue, func() { catalogue.Object["data"] = data })
		return
	}
	catalogue = p.catalogue()
	catalogue.Object["data"] = data
	p.Create(catalogue)
}

// contents is what a host has besides the base image.
type contents struct {
	Domains, Volumes []string
	Records          int
}

func (p *platform) wantOnHost(want contents) {
	p.t.Helper()
	got := contents{
		Domains: strings.Fields(p.Virsh("list", "--all", "--name")),
		Records: strings.Count(p.Virsh("secret-list"), "Unused"),
	}
	for line := range strings.Lines(p.Virsh("vol-list", p.SharedPool())) {
		if name := strings.Fields(line)[0]; name != p.SharedBase().Name {
			got.Volumes = append(got.Volumes, name)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		p.t.Errorf("on the host (-want +got):\n%s", diff)
	}
}

// team is an application team's namespace.
func (p *platform) team() *harness.Env { return harness.New(p.t) }

func object(gvk schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(gvk)
	u.SetNamespace(namespace)
	u.SetName(name)
	return u
}

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var value map[string]any
	harness.Must(t, yaml.Unmarshal([]byte(text), &value))
	return value
}
