package domainxml_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// specFields lists the paths of a type's fields, and whether each has fields of its own.
func specFields(t reflect.Type, prefix string, found map[string]bool) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t.PkgPath() != reflect.TypeFor[v1alpha1.Domain]().PkgPath() {
		return
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		path := strings.Trim(prefix+"."+name, ".")
		found[prefix], found[path] = true, false
		specFields(field.Type, path, found)
	}
}

func TestEveryFieldHasAClass(t *testing.T) {
	paths := map[string]bool{}
	specFields(reflect.TypeFor[v1alpha1.DomainParameters](), "", paths)
	for path, nested := range paths {
		if !nested && !strings.HasPrefix(path, "placement.") && !slices.ContainsFunc(domainxml.Fields, func(f domainxml.Field) bool { return strings.HasPrefix(path+".", f.Name+".") }) {
			t.Errorf("%s is missing from Fields", path)
		}
	}
	for _, field := range domainxml.Fields {
		if _, exists := paths[field.Name]; !exists {
			t.Errorf("Fields has %s, and the API does not", field.Name)
		}
	}
}

func TestChangesAreNamedByTheirFields(t *testing.T) {
	const disk = domainxml.DevicesPath + "disk"
	namer := domainxml.Namer{Devices: map[drift.Path]string{disk + "[vda]": "disks[root]"}, Implied: map[string]string{"maxMemory": "memory"}}
	for want, paths := range map[string][]drift.Path{
		"memory":            {"/domain/memory", "/domain/currentMemory"},
		"cpu.pinning":       {"/domain/cputune", "/domain/cputune/vcpupin[0]/@cpuset"},
		"disks[root].cache": {disk + "[vda]/driver/@cache"},
		"disks[root]":       {disk + "[vda]", disk + "[vda]/serial"},
		"disks[vdz]":        {disk + "[vdz]/iotune"},
		"consoleLog":        {domainxml.DevicesPath + "serial[1]/log/@file"},
		"xmlPatches":        {domainxml.DevicesPath + "watchdog/@model"},
	} {
		same(t, namer.Names(paths), []string{want})
	}
}
