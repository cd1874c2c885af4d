package domainxml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// Dropped is what a spec asks for and libvirt did not keep, although it took the definition without an error.
type Dropped struct {
	Fields []string
	// Message gives the cause and the way out. It is empty if libvirt kept everything.
	Message string
}

// Dropped compares a declaration with the domain as libvirt stored it.
// A value that libvirt only spells differently is kept. So is whatever a patch adds: the event PatchIgnored reports on that.
func (d *Declaration) Dropped(stored *etree.Element, namer Namer) Dropped {
	if dropped := d.droppedMemory(stored, namer); dropped.Message != "" {
		return dropped
	}
	if want, has := VCPUsOf(d.XML), VCPUsOf(stored); want.Max > 0 && want != has {
		return Dropped{[]string{FieldVCPUs}, fmt.Sprintf("vcpus: libvirt did not keep %d of at most %d, and the machine has %d of %d; make the <vcpus> list in xmlPatches or on the host agree, or remove it",
			want.Current, want.Max, has.Current, has.Max)}
	}
	if d.patched {
		return Dropped{}
	}
	// libvirt may replace these parts with others that mean the same.
	paths := slices.DeleteFunc(d.rules().Absent(d.XML, stored), func(path drift.Path) bool {
		_, part := DeviceOf(path)
		return path.Under("/domain/os/@firmware", "/domain/os/firmware") || part.Under("backingStore", "auth", "source/auth")
	})
	fields := slices.DeleteFunc(namer.Names(paths), func(name string) bool { return name == FieldPatches })
	if len(fields) == 0 {
		return Dropped{}
	}
	return Dropped{fields, fmt.Sprintf("libvirt did not keep %s, which it does not support on this machine; change or remove that", strings.Join(fields, ", "))}
}

func (d *Declaration) droppedMemory(stored *etree.Element, namer Namer) Dropped {
	want, has := MemoryOf(d.XML), MemoryOf(stored)
	field := namer.Name("/domain/memory")
	// A guest whose limit is higher than its memory still has that memory. Only a limit that the spec names must be met from above too.
	tooLow, tooHigh := has.Max+MemoryRounding < want.Max, field == fieldMaxMemory && has.Max-moduleMemory(stored) > want.Max+MemoryRounding
	if drift.Value(d.XML, "memory/@unit") != "KiB" || !tooLow && !tooHigh {
		return Dropped{}
	}
	return Dropped{[]string{field}, fmt.Sprintf("%s: the machine has NUMA cells of %s in all, so libvirt does not give it %s; make the cells in xmlPatches add up to that, or write %s in their place",
		field, Quantity(has.Max), Quantity(want.Max), fieldNUMACells)}
}
