//go:build e2e

package manifests_test

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerlibvirt/provider-libvirt/cluster/test/harness"
)

// groupOf names the HostGroup that a sample defines or uses. It is empty for a sample about single hosts.
func groupOf(manifests []*manifest) (group string) {
	for _, m := range manifests {
		switch {
		case m.GetKind() == kindGroup:
			return m.GetName()
		case text(m.Object, "spec", "providerConfigRef", "kind") == kindGroup:
			group = text(m.Object, "spec", "providerConfigRef", "name")
		case text(m.Object, "spec", "spreadGroup") != "":
			group = cmp.Or(group, usualGroup)
		}
		locations := child(m.Object, "data", "locations")
		for name := range locations {
			group = cmp.Or(group, text(locations, name, "hostGroup"))
		}
	}
	return group
}

// addGroup adds what the sample lacks of its group and that group's configs, and gives each config a host of its own.
func (s *site) addGroup(hosts []*harness.Host) {
	if s.find(kindGroup, s.group) == nil {
		s.manifests = append(s.manifests, parse(groupFormat, s.group))
	}
	labels := map[string]string{}
	for _, m := range s.manifests {
		selected, _, _ := unstructured.NestedStringMap(m.Object, "spec", "forProvider", "placement", "hostSelector", "matchLabels")
		maps.Copy(labels, selected)
	}
	s.members = map[string]*harness.Host{}
	for i, name := range membersOf(s.find(kindGroup, s.group)) {
		if i == len(hosts) {
			hosts = append(hosts, harness.NewHost(s.t, hostOptions))
		}
		s.members[s.Name(name)] = hosts[i].For(s.t)
		if s.find(kindClusterConfig, name) == nil {
			config := parse(configFormat, name)
			config.SetLabels(labels)
			s.manifests = append(s.manifests, config)
		}
	}
}

func membersOf(group *manifest) []string {
	names, _, _ := unstructured.NestedStringSlice(group.Object, "spec", "hosts")
	return names
}

// prepareGroup gives a group and its hosts their names in the lab, and room for disks of any size.
func (s *site) prepareGroup(m *manifest) {
	var hosts []any
	for _, name := range membersOf(m) {
		hosts = append(hosts, s.Name(name))
	}
	m.SetName(s.Name(m.GetName()))
	set(m, hosts, "spec", "hosts")
	set(m, "1000", "spec", "overcommit", "storage")
}

// prepareMember opens a group's host to the sample, with room for machines of any size unless the sample says how much.
func (s *site) prepareMember(config *manifest) {
	set(config, []any{s.Namespace}, "spec", "allowedNamespaces")
	set(config, "qemu", "spec", "virtType")
	if child(config.Object, "spec", "allocatable") == nil {
		set(config, map[string]any{"cpus": int64(256), "memory": "1Ti"}, "spec", "allocatable")
	}
}

// configFor gives the lab's name for a config that a sample names. One that is no member of a group leads to the site's first host.
func (s *site) configFor(name string) string {
	if s.members[s.Name(name)] != nil {
		return s.Name(name)
	}
	return s.Config
}

// refFor is the providerConfigRef of a resource. On a group, only one that names a config stays off it.
func (s *site) refFor(m *manifest) map[string]any {
	ref := child(m.Object, "spec", "providerConfigRef")
	if s.group == "" || text(ref, "kind") == kindClusterConfig {
		return map[string]any{"kind": kindClusterConfig, "name": s.configFor(text(ref, "name"))}
	}
	return map[string]any{"kind": kindGroup, "name": s.Name(s.group)}
}

// isDisk says whether a Domain of the sample has a Volume as a disk.
func (s *site) isDisk(volume *manifest) bool {
	return slices.ContainsFunc(s.manifests, func(m *manifest) bool {
		disks, _ := child(m.Object, "spec", "forProvider")["disks"].([]any)
		return slices.ContainsFunc(disks, func(disk any) bool { return text(disk.(map[string]any), "volumeRef", "name") == volume.GetName() })
	})
}

// replicate turns a stand-in Volume into an image on every host.
func replicate(volume *manifest) {
	spec := child(volume.Object, "spec", "forProvider")
	delete(spec, "capacity")
	spec["replicated"], spec["source"] = true, map[string]any{"url": "https://images.example/stand-in.qcow2"}
}

// awaitsDomain says whether a Volume is on a group, and nothing in the sample gives it a host.
func (s *site) awaitsDomain(m *manifest) bool {
	return m.GetKind() == kindVolume && text(m.Object, "spec", "providerConfigRef", "kind") == kindGroup &&
		child(m.Object, "spec", "forProvider")["replicated"] != true && !s.isDisk(m)
}
