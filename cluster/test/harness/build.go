package harness

import (
	"strconv"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/guest"
	"github.com/providerlibvirt/provider-libvirt/cluster/lab/layout"
)

// GuestURL is where the lab serves the small guest.
const GuestURL = layout.WWWURL + "/" + guest.Small

// GRUBURL is where the lab serves the small guest behind GRUB.
const GRUBURL = layout.WWWURL + "/" + guest.GRUB

// The builders below create nothing. Each takes a short name, makes it unique with Name, and
// returns an object for the Env's config that the test may edit before it calls Create.

// Quantity parses a size such as "192Mi".
func Quantity(text string) *resource.Quantity { return new(resource.MustParse(text)) }

// Ref refers to a resource.
func Ref(object metav1.Object) *v1alpha1.Reference {
	return &v1alpha1.Reference{Name: object.GetName()}
}

// Meta is the metadata of an object in the Env's namespace.
func (e *Env) Meta(short string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: e.Namespace, Name: e.Name(short)}
}

// Spec is the part of a resource's spec that names the Env's config.
func (e *Env) Spec() xpv2.ManagedResourceSpec {
	return xpv2.ManagedResourceSpec{ProviderConfigReference: &xpv2.ProviderConfigReference{Kind: e.ConfigKind, Name: e.Config}}
}

// ClusterConfig is a config for all namespaces, with exactly this name, whose domains are emulated.
func (e *Env) ClusterConfig(name, uri string) *v1alpha1.ClusterProviderConfig {
	config := &v1alpha1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: name}}
	config.Spec.URI, config.Spec.VirtType = uri, "qemu"
	config.Spec.AllowedNamespaces = []v1alpha1.AllowedNamespace{v1alpha1.AllNamespaces}
	return config
}

// Pool is a directory pool in a new folder.
func (e *Env) Pool(short string) *v1alpha1.Pool {
	return &v1alpha1.Pool{ObjectMeta: e.Meta(short), Spec: v1alpha1.PoolSpec{
		ManagedResourceSpec: e.Spec(),
		ForProvider:         v1alpha1.PoolParameters{Path: e.Dir() + "/pool"},
	}}
}

// Volume is a volume with the given parameters. If they name no pool, it goes in the host's SharedPool.
func (e *Env) Volume(short string, parameters v1alpha1.VolumeParameters) *v1alpha1.Volume {
	if parameters.Pool == "" && parameters.PoolRef == nil && parameters.PoolSelector == nil {
		parameters.Pool = e.SharedPool()
	}
	return &v1alpha1.Volume{ObjectMeta: e.Meta(short), Spec: v1alpha1.VolumeSpec{ManagedResourceSpec: e.Spec(), ForProvider: parameters}}
}

// Overlay is a disk that boots the small guest, on the host's SharedBase.
func (e *Env) Overlay(short string) *v1alpha1.Volume {
	return e.Volume(short, v1alpha1.VolumeParameters{BackingStore: &v1alpha1.VolumeOrigin{Volume: e.SharedBase()}})
}

// Network is a NAT network on a Subnet of its own. Its DHCP server offers addresses without probing them first, which saves seconds.
func (e *Env) Network(short string) *v1alpha1.Network {
	return &v1alpha1.Network{ObjectMeta: e.Meta(short), Spec: v1alpha1.NetworkSpec{
		ManagedResourceSpec: e.Spec(),
		ForProvider: v1alpha1.NetworkParameters{
			Subnets:        []v1alpha1.Subnet{{CIDR: v1alpha1.CIDR(e.Subnet().CIDR())}},
			DnsmasqOptions: []v1alpha1.DnsmasqOption{"no-ping"},
		},
	}}
}

// Domain is a running machine with no disk or interface, which is stopped without asking. Its connection secret has its name.
func (e *Env) Domain(short string) *v1alpha1.Domain {
	domain := &v1alpha1.Domain{ObjectMeta: e.Meta(short), Spec: v1alpha1.DomainSpec{
		ManagedResourceSpec: e.Spec(),
		ForProvider:         v1alpha1.DomainParameters{Memory: Quantity("192Mi"), ShutdownTimeout: &metav1.Duration{}},
	}}
	domain.Spec.WriteConnectionSecretToReference = &xpv2.LocalSecretReference{Name: domain.Name}
	return domain
}

// Guest is a Domain with the disk "root", and an interface on each network: "eth0", "eth1" and so on.
func (e *Env) Guest(short string, root *v1alpha1.Volume, networks ...*v1alpha1.Network) *v1alpha1.Domain {
	domain := e.Domain(short)
	spec := &domain.Spec.ForProvider
	spec.Disks = []v1alpha1.Disk{{Name: "root", VolumeRef: Ref(root)}}
	for i, network := range networks {
		spec.Interfaces = append(spec.Interfaces, v1alpha1.Interface{Name: "eth" + strconv.Itoa(i), NetworkRef: Ref(network)})
	}
	return domain
}

// Script is cloud-init data that makes the small guest run shell commands instead of its four
// services. Those are on PATH, and each returns at once: lab-acpi, lab-httpd, lab-agent, and
// lab-dhcp [INTERFACE [UDHCPC-FLAG...]].
func Script(commands string) *v1alpha1.CloudInit {
	return &v1alpha1.CloudInit{UserData: &v1alpha1.Content{Value: new("#!/bin/sh\n" + commands + "\n")}}
}
