package compose

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// Limits are the most that one machine may have at a location. An empty one is no limit.
type Limits struct {
	CPUs   Size `json:"cpus,omitempty"`
	Memory Size `json:"memory,omitempty"`
	// Disk is for the root disk and the data disks together.
	Disk Size `json:"disk,omitempty"`
}

func sizeOfBytes(bytes int64) Size {
	return sizeOf(resource.NewQuantity(bytes, resource.BinarySI).String())
}

// limits reads a location's limits, also for a namespace that may no longer make machines there.
func (c *catalogue) limits(location string) (Limits, *Condition) {
	const smallestSize, longestSize = 1 << 20, 32
	e, problem := c.root.at("locations", location).child("limits")
	wrong := func(key, want string) {
		problem = combine(problem, because(ReasonInvalidCatalogue, "the catalogue's %s.%s must be %s: %s", e.path, key, want, askToCorrect))
	}
	size := func(key string) Size {
		written := Size(e.values[key])
		if written.bytes() >= smallestSize && len(written.String()) <= longestSize {
			return sizeOf(written.String())
		}
		if e.has(key) {
			wrong(key, "a size with a unit, such as 64Gi")
		}
		return ""
	}
	limits := Limits{Memory: size("memory"), Disk: size("disk")}
	if cpus, err := strconv.ParseInt(Size(e.values["cpus"]).String(), 10, 32); err == nil && cpus > 0 {
		limits.CPUs = Size(strconv.FormatInt(cpus, 10))
	} else if e.has("cpus") {
		wrong("cpus", "a whole number above 0")
	}
	return limits, problem
}

// consoleLog gives the name of a claim's log, unless its location offers none. A value that is mistyped offers none.
func (c *catalogue) consoleLog(location, name string) (string, *Condition) {
	e := c.root.at("locations", location)
	if offered, _ := e.flag("consoleLogs"); name == "" || offered || !e.has("consoleLogs") {
		return name, nil
	}
	return "", because(v1alpha1.ReasonInvalid, "consoleLogSecretName: location %q offers no console logs; leave the field out, or ask the platform team", location)
}

// withinLimits gives the claim's spec without any growth that ends beyond a limit. So a limit that is lowered stops nothing,
// and a machine that is beyond it may still shrink. While the limits cannot be read, nothing grows.
func (m machine) withinLimits(offers *catalogue, location string) (Spec, *Condition) {
	spec, meanwhile := m.spec, ""
	limits, unreadable := offers.limits(location)
	var had DomainParameters
	if domain := m.observed.Domain; domain != nil {
		had, meanwhile = domain.Spec.ForProvider, ", so the machine keeps what it has"
	}
	var problem *Condition
	refuses := func(field, key string, wanted, limit Size) bool {
		if unreadable != nil {
			problem = unreadable
		} else if limit.less(wanted) {
			problem = combine(problem, because(ReasonLimitExceeded, "%s: %s is over the limit %s: %s for one machine at location %q%s; ask for less",
				field, wanted, key, limit, location, meanwhile))
		}
		return unreadable != nil || limit.less(wanted)
	}

	if hadCPUs := ptr.Deref(had.VCPUs, 0); spec.CPUs > hadCPUs && refuses("cpus", "cpus", Size(strconv.Itoa(int(spec.CPUs))), limits.CPUs) {
		spec.CPUs = hadCPUs
	}
	if spec.Memory.bytes() > had.Memory.bytes() && refuses("memory", "memory", spec.Memory, limits.Memory) {
		spec.Memory = had.Memory
	}
	if held, total, grows := m.disksWithoutGrowth(spec); grows && refuses(m.diskFields(KeyMachine), "disk", total, limits.Disk) {
		spec = held
	}
	return spec, problem
}

// disksWithoutGrowth gives a spec whose disks are no larger and no more than the machine's, and the total that the claim asks for.
func (m machine) disksWithoutGrowth(spec Spec) (held Spec, total Size, grows bool) {
	held, held.DataDisks = spec, nil
	root := m.sizeGiven(keyRoot)
	sum := cmp.Or(spec.DiskSize, root).bytes()
	if spec.DiskSize.bytes() > root.bytes() {
		held.DiskSize, grows = root, true
	}
	for _, disk := range spec.DataDisks {
		sum += disk.Size.bytes()
		if given := m.sizeGiven(dataKey(disk.Name)); disk.Size.bytes() > given.bytes() {
			disk.Size, grows = given, true
		}
		if disk.Size != "" {
			held.DataDisks = append(held.DataDisks, disk)
		}
	}
	// A disk that has left the list counts until it has left the machine, since it could be listed again without growing.
	counted := map[Key]bool{keyRoot: true}
	for _, disk := range spec.DataDisks {
		counted[dataKey(disk.Name)] = true
	}
	for key := range m.observed.Volumes {
		if !counted[key.disk()] {
			sum, counted[key.disk()] = sum+m.sizeGiven(key.disk()).bytes(), true
		}
	}
	return held, sizeOfBytes(sum), grows
}

// sizeGiven is the largest size that a disk's Volumes were given, or that a root disk has from its image. It is empty if there is none.
func (m machine) sizeGiven(disk Key) Size {
	sizes := []Size{""}
	for _, key := range sortedKeys(m.observed.Volumes) {
		if key.disk() == disk && !m.observed.state(key).deleting() {
			if sizes = append(sizes, m.observed.Volumes[key].Spec.ForProvider.Capacity); disk == keyRoot {
				sizes = append(sizes, m.sizeOnHost(key))
			}
		}
	}
	return slices.MaxFunc(sizes, func(a, b Size) int { return cmp.Compare(a.bytes(), b.bytes()) })
}
