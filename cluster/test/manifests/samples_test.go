// Package manifests_test checks what the project shows its users: the links in the docs, and every manifest and recipe
// in the README, the docs and the examples. The tests without the build tag e2e need no lab.
package manifests_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

var checkout = os.DirFS("../../..")

// manifest is untyped because samples hold kinds of other projects, and a typed decode would hide a misspelt field from the API server.
type manifest = unstructured.Unstructured

// sample is a YAML file, or one YAML block of a page.
type sample struct {
	// name is the file, with the line of a block.
	name, text string
}

// otherTools accounts for the YAML that is no Kubernetes resource, by a phrase in it.
var otherTools = map[string]string{
	"application.resourceTrackingMethod": "it is a setting of Argo CD",
	"healthCheckExprs":                   "it is part of a Kustomization of Flux",
	"- alert:":                           "it is a rule file of Prometheus",
}

// kindsWithoutHost accounts for the kinds that only the API server is asked about, since they make nothing on a host.
var kindsWithoutHost = map[string]string{
	"Configuration":                   "it names a registry outside the lab; the packaging tests install the packages",
	"Provider":                        "the same",
	"Function":                        "the same",
	"DeploymentRuntimeConfig":         "it configures a pod, and the lab has no kubelet",
	"Deployment":                      "the same",
	"ManagedResourceActivationPolicy": "it would change the kinds of the whole lab; the packaging tests activate kinds",
	"ClusterRole":                     "it only grants rights",
	"Snapshot":                        "it needs a machine with data, and often a store; the snapshot tests take and export snapshots",
	"SnapshotSchedule":                "the same",
	"Catalogue":                       "it only shows the catalogue; the claim tests read one with a team's role",
	"Namespace":                       "each sample is applied in a namespace of its own",
}

// The kinds that are applied for real.
const (
	kindPool          = "Pool"
	kindVolume        = "Volume"
	kindNetwork       = "Network"
	kindDomain        = "Domain"
	kindSecret        = "Secret"
	kindConfigMap     = "ConfigMap"
	kindConfig        = "ProviderConfig"
	kindClusterConfig = "ClusterProviderConfig"
	kindGroup         = "HostGroup"
	kindClaim         = "VirtualMachine"
	kindInstance      = "Instance"
	kindCatalogue     = "EnvironmentConfig"
)

var appliedKinds = map[string]bool{
	kindPool: true, kindVolume: true, kindNetwork: true, kindDomain: true, kindSecret: true, kindConfigMap: true,
	kindConfig: true, kindClusterConfig: true, kindGroup: true, kindClaim: true, kindInstance: true, kindCatalogue: true,
}

// The group and the configs that the docs take for granted. Each format takes a name.
const (
	usualGroup   = "rack-1"
	groupFormat  = "{apiVersion: libvirt.m.crossplane.io/v1alpha1, kind: HostGroup, metadata: {name: %q}, spec: {hosts: [kvm1, kvm2, kvm3]}}"
	configFormat = "{apiVersion: libvirt.m.crossplane.io/v1alpha1, kind: ClusterProviderConfig, metadata: {name: %q}, spec: {uri: 'qemu:///system', allowedNamespaces: [default]}}"
)

// yamlInMarkdown finds fenced YAML, and here-documents that are fed to kubectl.
var yamlInMarkdown = []*regexp.Regexp{
	regexp.MustCompile("(?ms)^ *```ya?ml\n(.*?)^ *```"),
	regexp.MustCompile(`(?ms)kubectl [^\n]*<<-? ?'?EOF'?\n(.*?)^ *EOF$`),
}

// shownFiles gives the text of the README and of each file in docs and examples, by path.
func shownFiles(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, root := range []string{"README.md", "docs", "examples"} {
		err := fs.WalkDir(checkout, root, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := fs.ReadFile(checkout, file)
			files[file] = string(text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func findSamples(t *testing.T) []sample {
	t.Helper()
	var samples []sample
	for file, text := range shownFiles(t) {
		switch path.Ext(file) {
		case ".yaml", ".yml":
			samples = append(samples, sample{file, text})
		case ".md":
			for _, pattern := range yamlInMarkdown {
				for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
					samples = append(samples, sample{fmt.Sprintf("%s:%d", file, strings.Count(text[:at[2]], "\n")+1), text[at[2]:at[3]]})
				}
			}
		}
	}
	return samples
}

// manifests gives the sample's resources, with each fragment wrapped in a resource. It gives none for the YAML of other tools.
func (s sample) manifests() ([]*manifest, error) {
	var manifests []*manifest
	for documents := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(s.text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return manifests, nil
		}
		m := &manifest{}
		if err := errors.Join(err, yaml.UnmarshalStrict(document, &m.Object)); err != nil {
			return nil, err
		}
		switch kind := m.GetKind(); {
		case appliedKinds[kind] || kindsWithoutHost[kind] != "":
		case kind != "":
			return nil, fmt.Errorf("the test does not know the kind %s; apply it, or give the reason in kindsWithoutHost", kind)
		case len(m.Object) == 0 || isForOtherTool(string(document)):
			continue
		default:
			if m, err = wrap(m.Object); err != nil {
				return nil, err
			}
		}
		manifests = append(manifests, m)
	}
}

func isForOtherTool(document string) bool {
	for phrase := range otherTools {
		if strings.Contains(document, phrase) {
			return true
		}
	}
	return false
}

// wrappers are minimal resources for fragments of spec.forProvider. A fragment goes in the first one that has all its fields.
var wrappers = []struct {
	kind, forProvider string
	fits              func(fragment []byte) bool
}{
	{kindDomain, "{memory: 1Gi, disks: [{name: root, volumeRef: {name: root}}], interfaces: [{name: eth0, user: {}}], cloudInit: {}}", fits[v1alpha1.DomainParameters]},
	{kindNetwork, "{subnets: [{cidr: 192.168.100.0/24}]}", fits[v1alpha1.NetworkParameters]},
	{kindVolume, "{poolRef: {name: images}, capacity: 1Gi}", fits[v1alpha1.VolumeParameters]},
	{kindPool, "{}", fits[v1alpha1.PoolParameters]},
}

func fits[P any](fragment []byte) bool { return yaml.UnmarshalStrict(fragment, new(P)) == nil }

var patchRoot = regexp.MustCompile(`path: /(domain|network|volume|pool)\b`)

func wrap(fragment map[string]any) (*manifest, error) {
	for _, level := range []string{"spec", "forProvider"} {
		if inner, ok := fragment[level].(map[string]any); ok && len(fragment) == 1 {
			fragment = inner
		}
	}
	text, err := yaml.Marshal(fragment)
	if err != nil {
		return nil, err
	}
	root := patchRoot.FindSubmatch(text)
	for _, wrapper := range wrappers {
		if !wrapper.fits(text) || root != nil && !strings.EqualFold(string(root[1]), wrapper.kind) {
			continue
		}
		m := resource(wrapper.kind, "recipe", wrapper.forProvider)
		if fragment["pool"] != nil || fragment["poolSelector"] != nil {
			unstructured.RemoveNestedField(m.Object, "spec", "forProvider", "poolRef")
		}
		for field, value := range fragment {
			set(m, value, "spec", "forProvider", field)
		}
		if fragment["placement"] != nil || fragment["replicated"] != nil {
			set(m, map[string]any{"kind": kindGroup, "name": usualGroup}, "spec", "providerConfigRef")
		}
		return m, nil
	}
	return wrapConfig(fragment, text)
}

// wrapConfig wraps a fragment of the spec of a HostGroup or a ClusterProviderConfig.
func wrapConfig(fragment map[string]any, text []byte) (*manifest, error) {
	var m *manifest
	switch {
	case fits[v1alpha1.HostGroupSpec](text):
		m = parse(groupFormat, usualGroup)
	case fits[v1alpha1.ClusterProviderConfigSpec](text):
		m = parse(configFormat, "kvm1")
	default:
		return nil, errors.New("this is neither a manifest nor part of a spec; make it one, or give the reason in otherTools")
	}
	maps.Copy(m.Object["spec"].(map[string]any), fragment)
	return m, nil
}

// parse reads a manifest that the test itself wrote.
func parse(format string, args ...any) *manifest {
	m := &manifest{}
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), &m.Object); err != nil {
		panic(err)
	}
	return m
}

func resource(kind, name, forProvider string) *manifest {
	return parse("{apiVersion: %s, kind: %s, metadata: {name: %q}, spec: {forProvider: %s}}", v1alpha1.SchemeGroupVersion, kind, name, forProvider)
}

func set(m *manifest, value any, fields ...string) {
	if err := unstructured.SetNestedField(m.Object, value, fields...); err != nil {
		panic(err)
	}
}

func TestEverySampleCanBeAppliedOrIsAccountedFor(t *testing.T) {
	found := map[string]int{}
	for _, s := range findSamples(t) {
		manifests, err := s.manifests()
		if err != nil {
			t.Errorf("%s: %v", s.name, err)
		}
		root, _, _ := strings.Cut(strings.Split(s.name, ":")[0], "/")
		found[root] += len(manifests)
	}
	for _, root := range []string{"README.md", "docs", "examples"} {
		if found[root] == 0 {
			t.Errorf("found no manifest in %s", root)
		}
	}
}

func TestASampleThatCannotBeAppliedIsAnError(t *testing.T) {
	for _, text := range []string{"memroy: 1Gi", "kind: CronJob", "- op: Add", "memory: [", "{mtu: 1400, xmlPatches: [{op: Remove, path: /domain/os}]}"} {
		if manifests, err := (sample{text: text}).manifests(); err == nil {
			t.Errorf("%q gave %v, want an error", text, manifests)
		}
	}
}
