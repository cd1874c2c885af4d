//go:build e2e

package manifests_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
	"github.com/providerlibvirt/provider-libvirt/internal/transport"
)

// prepare changes what in a sample points outside the lab, and adds stand-ins for what it takes for granted.
func (s *site) prepare() {
	if slices.ContainsFunc(s.manifests, isClaim) && s.find(kindCatalogue, "libvirt-catalogue") == nil {
		s.addPlatform()
	}
	written := len(s.manifests)
	// Stand-ins are appended meanwhile, and may need stand-ins themselves.
	for i := 0; i < len(s.manifests); i++ {
		switch m := s.manifests[i]; m.GetKind() {
		case kindPool, kindVolume, kindNetwork, kindDomain:
			if s.group != "" && i >= written && m.GetKind() == kindVolume && !s.isDisk(m) {
				replicate(m)
			}
			s.prepareManaged(m)
		case kindGroup:
			s.prepareGroup(m)
		case kindConfig, kindClusterConfig:
			s.prepareConfig(m)
		case kindCatalogue:
			s.prepareCatalogue(m)
		case kindClaim, kindInstance:
			set(m, string(v1alpha1.PowerStopped), "spec", "powerState")
		}
	}
	for _, m := range s.manifests {
		if m.GetKind() == kindPool {
			s.replaceStorage(m)
		}
	}
}

func isClaim(m *manifest) bool { return m.GetKind() == kindClaim || m.GetKind() == kindInstance }

func needsCatalogue(m *manifest) bool { return isClaim(m) || m.GetKind() == kindCatalogue }

func text(object map[string]any, fields ...string) string {
	value, _, _ := unstructured.NestedString(object, fields...)
	return value
}

// child gives a nested map itself, not a copy. It is nil if there is none.
func child(object map[string]any, fields ...string) map[string]any {
	for _, field := range fields {
		object, _ = object[field].(map[string]any)
	}
	return object
}

func libvirtName(m *manifest) string { return cmp.Or(meta.GetExternalName(m), m.GetName()) }

// find gives the manifest of a kind that has a name, in Kubernetes or in libvirt.
func (s *site) find(kind, name string) *manifest {
	for _, m := range s.manifests {
		if m.GetKind() == kind && (m.GetName() == name || libvirtName(m) == name) {
			return m
		}
	}
	return nil
}

func (s *site) prepareManaged(m *manifest) {
	set(m, s.refFor(m), "spec", "providerConfigRef")
	spec := child(m.Object, "spec", "forProvider")
	policies, _, _ := unstructured.NestedStringSlice(m.Object, "spec", "managementPolicies")
	if m.GetAnnotations()[v1alpha1.AnnotationAdopt] == "true" || slices.Equal(policies, []string{"Observe"}) {
		s.makeByHand(m)
	} else if m.GetKind() == kindDomain {
		spec["powerState"] = string(v1alpha1.PowerStopped)
	}
	if placement := child(spec, "placement"); placement["host"] != nil {
		placement["host"] = s.configFor(text(placement, "host"))
	}
	if source := child(spec, "source"); m.GetKind() == kindVolume && source != nil {
		s.images.redirect(s.t, source)
	}
	s.addDependencies(spec)
}

// makeByHand makes the object that a resource adopts or observes.
func (s *site) makeByHand(m *manifest) {
	name, spec := libvirtName(m), child(m.Object, "spec", "forProvider")
	switch m.GetKind() {
	case kindPool:
		s.Virsh("pool-define-as", name, "dir", "--target", cmp.Or(text(spec, "path"), s.Dir()))
		s.Virsh("pool-start", name, "--build")
	case kindNetwork:
		s.VirshXML("<network><name>"+name+"</name></network>", "net-define")
		s.Virsh("net-start", name)
	case kindDomain:
		disk := s.Dir() + "/root.raw"
		s.Run("truncate", "--size=1M", disk)
		s.VirshXML(fmt.Sprintf(`<domain type='qemu'><name>%s</name><memory unit='MiB'>64</memory><os><type>hvm</type></os><devices>
			<disk type='file'><driver type='raw'/><source file='%s'/><target dev='vda'/></disk></devices></domain>`, name, disk), "define")
	default:
		s.t.Fatalf("teach makeByHand to make a %s", m.GetKind())
	}
	// This runs after remove, which deletes only what was adopted.
	undefine := map[string][]string{kindPool: {"pool-destroy", "pool-undefine"}, kindNetwork: {"net-destroy", "net-undefine"}, kindDomain: {"undefine"}}
	s.t.Cleanup(func() {
		s.WaitGone(m)
		for _, command := range undefine[m.GetKind()] {
			_, _ = s.TryVirsh(command, name)
		}
	})
}

// addDependencies adds a stand-in for each resource or libvirt object that part of a spec names and the sample lacks.
func (s *site) addDependencies(value any) {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			s.addDependencies(item)
		}
	}
	object, _ := value.(map[string]any)
	for field, value := range object {
		name, key := text(object, field, "name"), cmp.Or(text(object, field, "key"), "token")
		switch field {
		case "poolRef":
			s.addReferenced(standInPool(name))
		case "volumeRef":
			s.addReferenced(standInVolume("stand-ins", name))
		case "networkRef":
			s.addReferenced(s.standInNetwork(name))
		case "secretKeyRef", "passwordSecretRef", "credentialsSecretRef":
			s.addReferenced(parse("{apiVersion: v1, kind: Secret, metadata: {name: %q}, stringData: {%q: '{}'}}", name, key))
		case "configMapKeyRef":
			s.addReferenced(parse("{apiVersion: v1, kind: ConfigMap, metadata: {name: %q}, data: {%q: '{}'}}", name, key))
		case "pool":
			s.add(standInPool(text(object, field)))
		case "network":
			s.add(s.standInNetwork(text(object, field)))
		case "volume":
			// A catalogue has the volume's name beside its pool.
			s.add(standInVolume(cmp.Or(text(object, field, "pool"), text(object, "pool")), cmp.Or(name, text(object, field))))
		case "tftpRoot":
			object[field] = s.Dir()
		default:
			s.addDependencies(value)
		}
	}
}

func standInPool(name string) *manifest { return resource(kindPool, name, "{}") }

func standInVolume(pool, name string) *manifest {
	return resource(kindVolume, name, fmt.Sprintf("{poolRef: {name: %q}, capacity: 1Mi}", pool))
}

// standInNetwork has the subnet that the docs use, or another if the sample has that already.
func (s *site) standInNetwork(name string) *manifest {
	cidr := "192.168.100.0/24"
	if slices.ContainsFunc(s.manifests, func(m *manifest) bool { return m.GetKind() == kindNetwork }) {
		cidr = s.Subnet().CIDR()
	}
	return resource(kindNetwork, name, "{subnets: [{cidr: "+cidr+"}]}")
}

// add adds a stand-in for an object that is named as libvirt names it. Volumes of one name can be in several pools.
func (s *site) add(standIn *manifest) {
	poolOf := func(m *manifest) string {
		return cmp.Or(text(m.Object, "spec", "forProvider", "poolRef", "name"), text(m.Object, "spec", "forProvider", "pool"))
	}
	name := standIn.GetName()
	if slices.ContainsFunc(s.manifests, func(m *manifest) bool {
		return m.GetKind() == standIn.GetKind() && libvirtName(m) == name && poolOf(m) == poolOf(standIn)
	}) {
		return
	}
	if standIn.GetKind() == kindVolume {
		meta.SetExternalName(standIn, name)
		standIn.SetName(fmt.Sprint("stand-in-", len(s.manifests)))
	}
	s.manifests = append(s.manifests, standIn)
}

// addReferenced adds a stand-in for a resource. An example may refer only to what some example defines.
func (s *site) addReferenced(standIn *manifest) {
	kind, name := standIn.GetKind(), standIn.GetName()
	if s.find(kind, name) != nil {
		return
	}
	if strings.HasPrefix(s.sample.name, "examples/") && strings.Contains(s.sample.text, "{name: "+name) &&
		!slices.ContainsFunc(s.examples("examples/"), func(m *manifest) bool { return m.GetKind() == kind && m.GetName() == name }) {
		s.t.Errorf("no example defines the %s %s", kind, name)
	}
	s.manifests = append(s.manifests, standIn)
}

// examples gives the manifests of the files in a folder.
func (s *site) examples(folder string) []*manifest {
	var all []*manifest
	for _, other := range s.samples {
		if strings.HasPrefix(other.name, folder) {
			// Its own subtest reports a sample that cannot be read.
			manifests, _ := other.manifests()
			all = append(all, manifests...)
		}
	}
	return slices.DeleteFunc(all, func(m *manifest) bool { return !appliedKinds[m.GetKind()] })
}

// addPlatform puts what the docs tell a platform team to apply before the sample's claims, on their group if they need one.
func (s *site) addPlatform() {
	platform := s.examples("examples/platform/")
	for _, m := range platform {
		switch {
		case s.group == "":
		case m.GetKind() == kindVolume:
			set(m, true, "spec", "forProvider", "replicated")
		case m.GetKind() == kindCatalogue:
			delete(child(m.Object, "data", "locations", "default"), "providerConfig")
			set(m, s.group, "data", "locations", "default", "hostGroup")
		}
	}
	s.manifests = append(platform, s.manifests...)
}

// replaceStorage points a pool that is no folder at storage that does not exist, so that it can touch no device of this machine
// and dial no server. A folder takes its name, for the volumes of the sample.
func (s *site) replaceStorage(pool *manifest) {
	spec := child(pool.Object, "spec", "forProvider")
	if kind := text(spec, "type"); kind == "" || kind == string(v1alpha1.PoolDir) {
		return
	}
	folder := standInPool(pool.GetName())
	meta.SetExternalName(folder, libvirtName(pool))
	s.prepareManaged(folder)
	s.manifests = append(s.manifests, folder)

	pool.SetName(s.Name(pool.GetName()))
	meta.SetExternalName(pool, pool.GetName())
	s.unstartable = append(s.unstartable, pool.GetName())
	source := child(spec, "source")
	if source["name"] != nil {
		source["name"] = pool.GetName()
	}
	if source["devices"] != nil {
		source["devices"] = []any{"/dev/" + pool.GetName()}
	}
	if source["hosts"] != nil {
		source["hosts"] = []any{map[string]any{"name": "127.0.0.1"}}
	}
}

// prepareConfig points a config at the lab's host, over TLS, which a namespaced config may use too.
func (s *site) prepareConfig(m *manifest) {
	// This dials nothing. It also checks the Secret, which a sample does not have.
	_, err := transport.New(transport.Settings{URI: text(m.Object, "spec", "uri"), JumpHost: text(m.Object, "spec", "jumpHost"), RemoteOnly: m.GetKind() == kindConfig})
	if failure, ok := errors.AsType[*transport.Error](err); ok && failure.Stage == transport.StageURI {
		s.t.Error(err)
	}
	m.SetName(s.Name(m.GetName()))
	machine := s.Machine
	if member := s.members[m.GetName()]; member != nil {
		machine = member.Machine
		s.prepareMember(m)
	}
	identity, err := machine.ClientIdentity()
	harness.Must(s.t, err)
	secret := &corev1.Secret{ObjectMeta: s.Meta(m.GetName()), Data: identity.Data()}
	s.Create(secret)
	spec := child(m.Object, "spec")
	delete(spec, "jumpHost")
	spec["uri"] = machine.RemoteURI("tls")
	set(m, secret.Name, "spec", "credentials", "secretRef", "name")
	if m.GetKind() == kindClusterConfig {
		set(m, s.Namespace, "spec", "credentials", "secretRef", "namespace")
	}
}

// prepareCatalogue puts every location on the lab's host or group. Unless the sample has claims, it adds one for each image.
func (s *site) prepareCatalogue(m *manifest) {
	set(m, s.Namespace, "data", "namespace")
	hasClaims, locations := slices.ContainsFunc(s.manifests, isClaim), child(m.Object, "data", "locations")
	for name := range locations {
		location := child(locations, name)
		if location["providerConfig"] != nil {
			location["providerConfig"] = s.configFor(text(location, "providerConfig"))
		}
		if location["hostGroup"] != nil {
			location["hostGroup"] = s.Name(s.group)
		}
		if location["allowedNamespaces"] != nil {
			location["allowedNamespaces"] = []any{s.Namespace}
		}
		s.addDependencies(location)
		if pool := text(location, "seedPool"); pool != "" {
			s.add(standInPool(pool))
		}
		for image := range child(location, "images") {
			if !hasClaims {
				s.manifests = append(s.manifests, parse("{apiVersion: compute.libvirt.crossplane.io/v1alpha1, kind: %s, metadata: {name: claim-%d}, spec: {location: %q, image: %q}}",
					kindClaim, len(s.manifests), name, image))
			}
		}
	}
}
