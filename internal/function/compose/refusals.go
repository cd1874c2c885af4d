package compose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/internal/schedule"
)

// A refusal of the scheduler names hosts and their causes. A claim gets only which of its own fields they are about.

// excess finds a measure of a quota in a message, with what is used of it, the limit, and what more is asked for.
var excess = regexp.MustCompile(`[( ]([a-z]+): (\d\w*) of (\d\w*)\D+(\d\w*)`)

func (m machine) explainQuota(key Key, refusal string) string {
	fields := map[schedule.Measure]string{
		schedule.Machines: "machines", schedule.VCPUs: "cpus", schedule.Memory: "memory", schedule.Storage: m.diskFields(key),
	}
	var parts []string
	for _, match := range excess.FindAllStringSubmatch(refusal, -1) {
		if field, known := fields[schedule.Measure(match[1])]; known {
			parts = append(parts, fmt.Sprintf("%s: the team uses %s of its quota of %s, and this asks for %s more", field, match[2], match[3], match[4]))
		}
	}
	if len(parts) == 0 {
		parts = []string{key.title() + ": the team's quota is too small"}
	}
	return fmt.Sprintf("%s; %s until the quota at location %q has room: ask for less, delete another machine, or ask the platform team for more",
		strings.Join(parts, "; "), m.meanwhile(key), m.spec.Location)
}

// need is something that a host must have for a claim, with the scheduler's cause for a host that does not.
type need struct {
	cause, field, what string
}

func (m machine) needs(key Key) []need {
	spec, disks := m.spec, "room for its disks"
	if key != KeyMachine {
		disks = "room for the disk"
	}
	networkFields, networks := "network", fmt.Sprintf("network %q", spec.Network)
	if len(spec.ExtraNetworks) > 0 {
		networkFields, networks = "network, extraNetworks", "all of its networks"
	}
	return []need{
		{schedule.CauseVCPUs, "cpus", fmt.Sprintf("room for cpus: %d", spec.CPUs)},
		{schedule.CauseMemory, "memory", "room for memory: " + spec.Memory.String()},
		{schedule.CauseStorage, m.diskFields(key), disks},
		{schedule.CauseSpreadGroup, "spreadGroup", fmt.Sprintf("no other machine of spreadGroup %q", spec.SpreadGroup)},
		{schedule.CauseLacks + " volume", "image", fmt.Sprintf("image %q", spec.Image)},
		{schedule.CauseLacks + " network", networkFields, networks},
		{schedule.CauseDisks, "dataDisks", "the disks that it has already"},
	}
}

func (m machine) explainUnschedulable(key Key, refusal string) string {
	var fields, whats []string
	for _, n := range m.needs(key) {
		if strings.Contains(refusal, " "+n.cause) {
			whats = append(whats, n.what)
			if !slices.ContainsFunc(fields, func(field string) bool { return strings.HasSuffix(field, n.field) }) {
				fields = append(fields, n.field)
			}
		}
	}
	field, what, ask := strings.Join(fields, ", "), strings.Join(whats, ", and "), askAbout(key, m.observed.state(key).Name)
	switch placed := m.observed.state(KeyMachine).made; {
	case len(whats) == 0 && placed:
		return fmt.Sprintf("%s: its host cannot take the change, so %s; if that lasts, %s", key.title(), m.meanwhile(key), ask)
	case len(whats) == 0:
		return fmt.Sprintf("location: %q has no host available, so %s; if that lasts, %s", m.spec.Location, m.meanwhile(key), ask)
	case placed:
		return fmt.Sprintf("%s: %s until its host has %s; take the change back, or %s", field, m.meanwhile(key), what, ask)
	default:
		return fmt.Sprintf("%s: %s until location %q has an available host with %s; change the claim, or %s", field, m.meanwhile(key), m.spec.Location, what, ask)
	}
}

// meanwhile says what becomes of a resource that is refused.
func (m machine) meanwhile(key Key) string {
	switch {
	case !m.observed.state(KeyMachine).made:
		return "the machine waits"
	case key == KeyMachine || m.observed.state(key).made:
		return "the machine stays as it is"
	default:
		return "the machine goes without the disk"
	}
}

// diskFields are the fields that ask for storage: those of one disk, or of all when a machine is placed.
func (m machine) diskFields(key Key) string {
	switch {
	case key != KeyMachine:
		return key.sizeField()
	case len(m.spec.DataDisks) > 0:
		return "diskSize, dataDisks"
	default:
		return "diskSize"
	}
}
