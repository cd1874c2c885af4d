package domainxml

import (
	"cmp"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"
	"k8s.io/utils/cpuset"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// NUMACells is the etree path of a guest's NUMA cells. Where there are any, libvirt takes their sum for the machine's memory.
const NUMACells = "cpu/numa/cell"

// cpuRange matches a range of vCPUs that is small enough to be spelt out.
var cpuRange = regexp.MustCompile(`^[0-9]{1,4}(-[0-9]{1,4})?$`)

// numaCells declares the cells of the spec. Without cpus or memory they share the machine's evenly.
func (r *renderer) numaCells() error {
	specs := r.cpuSpec().NUMACells
	if len(specs) == 0 {
		return nil
	}
	cpus, err := cellCPUs(specs, r.maxVCPUs())
	if err != nil {
		return fmt.Errorf("%s: %w", fieldNUMACells, err)
	}
	sizes, err := r.cellSizes(specs)
	if err != nil {
		return fmt.Errorf("%s: %w", fieldNUMACells, err)
	}
	numa := &libvirtxml.DomainNuma{}
	for i := range specs {
		numa.Cell = append(numa.Cell, libvirtxml.DomainCell{ID: new(uint(i)), CPUs: cpus[i].String(), Memory: sizes[i], Unit: "KiB"})
	}
	ensure(&r.domain.CPU).Numa = numa
	for id := len(specs); find(r.Defined, cellWithID(id)) != nil; id++ {
		r.absent = append(r.absent, cellWithID(id))
	}
	return nil
}

func cellWithID(id int) string {
	return NUMACells + "[@id='" + strconv.Itoa(id) + "']"
}

func cellCPUs(specs []v1alpha1.NUMACell, vcpus uint) ([]cpuset.CPUSet, error) {
	sets, each := make([]cpuset.CPUSet, len(specs)), int(vcpus)/len(specs)
	var all cpuset.CPUSet
	listed := 0
	for i, spec := range specs {
		if spec.CPUs == "" && int(vcpus)%len(specs) != 0 {
			return nil, fmt.Errorf("%d vCPUs do not divide among %d cells: write a multiple of %[2]d, or give each cell its cpus", vcpus, len(specs))
		}
		var err error
		if sets[i], err = cpuset.Parse(cmp.Or(spec.CPUs, fmt.Sprintf("%d-%d", i*each, (i+1)*each-1))); err != nil {
			return nil, fmt.Errorf("cpus %q cannot be read: write each range upward, such as \"0-3\"", spec.CPUs)
		}
		if all, listed = all.Union(sets[i]), listed+sets[i].Size(); listed > int(vcpus) {
			break
		}
	}
	if listed != int(vcpus) || all.Size() != listed || slices.Max(all.List()) != listed-1 {
		return nil, fmt.Errorf("each of the machine's %d vCPUs, counted from 0, must be in exactly one cell: correct the cells' cpus, or leave them out for an even split", vcpus)
	}
	return sets, nil
}

func (r *renderer) cellSizes(specs []v1alpha1.NUMACell) ([]uint, error) {
	total, unit := MemoryOf(r.Defined).Max, pageSize(nil)
	if r.domain.Memory != nil {
		total = r.domain.Memory.Value
	}
	if r.Adopted {
		total, unit = total-min(total, moduleMemory(r.Defined)), pageSize(r.Defined)
	}
	if r.Spec.Hugepages != nil {
		unit = max(unit, cmp.Or(kibibytes(r.Spec.Hugepages.PageSize), defaultHugepage))
	}
	if specs[0].Memory == nil {
		return divide(total, slices.Repeat([]uint{1}, len(specs)), unit)
	}
	sizes := make([]uint, len(specs))
	for i, spec := range specs {
		sizes[i] = kibibytes(spec.Memory)
	}
	// Each size was rounded up to KiB.
	if all := sum(sizes); all < total || all >= total+uint(len(sizes)) {
		return nil, fmt.Errorf("the cells have %s in all, and must have %s: correct their memory, or leave it out for an even split", Quantity(all), Quantity(total))
	}
	return sizes, nil
}

// resizeCells keeps NUMA cells that nothing declares in proportion, when the merged domain has another size than they add up to.
func (d *Declaration) resizeCells(defined, merged *etree.Element) error {
	cells, was, will := merged.FindElements(NUMACells), VCPUsOf(defined).Max, VCPUsOf(merged).Max
	switch {
	case len(cells) == 0:
		return nil
	case d.XML.FindElement(NUMACells) != nil:
		// libvirt would put all new vCPUs into the first cell.
		if owners := cellOwners(cells); will > was && len(owners) > 0 && len(owners) < int(will) {
			return fmt.Errorf("vcpus: the NUMA cells in xmlPatches hold %d of the %d vCPUs; add the others to them, or write %s", len(owners), will, fieldNUMACells)
		}
		return nil
	case will != was:
		if err := spreadCPUs(cells, int(was), int(will)); err != nil {
			return err
		}
	}
	if drift.Value(d.XML, "memory/@unit") != "KiB" {
		return nil
	}
	total := MemoryOf(merged).Max
	return spreadMemory(cells, total-min(total, moduleMemory(merged)), pageSize(merged))
}

// cellOwners returns the place in the list of each vCPU's cell. Cells from a patch may say anything:
// it is nil unless they have plain ranges that do not overlap, and libvirt judges the rest.
func cellOwners(cells []*etree.Element) map[int]int {
	owners := map[int]int{}
	for i, cell := range cells {
		for _, cpus := range strings.FieldsFunc(drift.Value(cell, "@cpus"), func(r rune) bool { return r == ',' }) {
			if !cpuRange.MatchString(cpus) {
				return nil
			}
			set, _ := cpuset.Parse(cpus) // A range that runs downward is empty.
			for _, cpu := range set.UnsortedList() {
				if _, taken := owners[cpu]; taken {
					return nil
				}
				owners[cpu] = i
			}
		}
	}
	return owners
}

// spreadCPUs puts each new vCPU into the cell of the old one at the same relative position, so that sockets stay in their cells.
// One that is in no cell counts as the first cell's, as it does for libvirt.
func spreadCPUs(cells []*etree.Element, was, will int) error {
	owners, had, gets := cellOwners(cells), make([]int, len(cells)), make([][]int, len(cells))
	for cpu := range was {
		had[owners[cpu]]++
	}
	for cpu := range will {
		owner := owners[cpu*was/will]
		gets[owner] = append(gets[owner], cpu)
	}
	for i, cell := range cells {
		if len(gets[i])*was != had[i]*will {
			return fmt.Errorf("vcpus: %d vCPUs do not divide among the machine's NUMA cells, which have %v; write a multiple of %d, or write %s", will, had, was, fieldNUMACells)
		}
		if had[i] > 0 {
			cell.CreateAttr("cpus", cpuset.New(gets[i]...).String())
		}
	}
	return nil
}

func spreadMemory(cells []*etree.Element, total, unit uint) error {
	sizes := make([]uint, len(cells))
	for i, cell := range cells {
		sizes[i] = number(drift.Value(cell, "@memory"))
	}
	if all := sum(sizes); all == total || all == 0 {
		return nil
	}
	sizes, err := divide(total, sizes, unit)
	if err != nil {
		return fmt.Errorf("memory: %w", err)
	}
	for i, cell := range cells {
		cell.CreateAttr("memory", strconv.FormatUint(uint64(sizes[i]), 10))
	}
	return nil
}

// divide shares memory among cells by their weights, in whole units. The last cell with a weight gets what is left over.
func divide(total uint, weights []uint, unit uint) ([]uint, error) {
	sizes, all := make([]uint, len(weights)), sum(weights)
	var weighed, given uint
	for i, weight := range weights {
		upTo := total
		if weighed += weight; weighed < all {
			high, low := bits.Mul(total/unit, weighed)
			units, _ := bits.Div(high, low, all)
			upTo = units * unit
		}
		if sizes[i], given = upTo-given, upTo; sizes[i] == 0 && weight > 0 {
			return nil, fmt.Errorf("%s do not divide among %d NUMA cells in steps of %s: write more memory", Quantity(total), len(weights), Quantity(unit))
		}
	}
	return sizes, nil
}

func sum(values []uint) (total uint) {
	for _, value := range values {
		total += value
	}
	return total
}

// defaultHugepage is the usual size of a host's huge pages, in KiB.
const defaultHugepage = 2 << 10

// pageSize returns the KiB that the size of a cell must be a multiple of. The domain may be nil.
func pageSize(domain *etree.Element) uint {
	hugepages := find(domain, "memoryBacking/hugepages")
	if hugepages == nil {
		return MemoryRounding
	}
	size := uint(defaultHugepage)
	for _, page := range hugepages.SelectElements("page") {
		size = max(size, number(drift.Value(page, "@size")))
	}
	return size
}

// moduleMemory returns the KiB in a domain's memory modules, which count as its memory and are in no cell.
func moduleMemory(domain *etree.Element) (total uint) {
	for _, module := range Devices(domain, "memory") {
		total += number(drift.Value(module, "target/size"))
	}
	return total
}
