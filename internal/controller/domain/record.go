package domain

import (
	"maps"
	"slices"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/consolelog"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/nic"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/liveplan"
)

// state is what the record in a domain's definition keeps. It is a stored format.
type state struct {
	// Adopted is true for a domain that the provider did not create, and so gives no defaults.
	Adopted    bool                      `json:"adopted,omitempty"`
	Hardware   domainxml.Hardware        `json:"hardware,omitzero"`
	Baseline   drift.Baseline            `json:"baseline"`
	Disks      map[string]domainxml.Slot `json:"disks,omitempty"`
	Interfaces nic.State                 `json:"interfaces,omitzero"`
	// Moves are the disks that were moved on the host, and MovedVolumes is what movedVolumes says of them.
	Moves        domainxml.Moves   `json:"moves,omitempty"`
	MovedVolumes map[string]string `json:"movedVolumes,omitempty"`
	// Kept are the sources of the last disks that the spec has given up. Those that still exist go along when the machine moves.
	Kept []string `json:"kept,omitempty"`
	// RestartToken is the last one that was acted on.
	RestartToken string `json:"restartToken,omitempty"`
	// Restarting has an adopted domain started again, although its spec names no power state.
	Restarting bool `json:"restarting,omitempty"`
	// Placement is empty for a machine that no group has placed.
	Placement owner.Placement `json:"placement,omitzero"`
	// ConsoleLog is set for as long as the host may have the files of one.
	ConsoleLog consolelog.Log `json:"consoleLog,omitempty"`
}

type record = owner.Record[state]

func (s *state) equal(other *state) bool {
	return s.Adopted == other.Adopted && s.Hardware == other.Hardware && s.Baseline.Equal(other.Baseline) &&
		maps.Equal(s.Disks, other.Disks) && s.Interfaces.Equal(other.Interfaces) &&
		maps.Equal(s.Moves, other.Moves) && maps.Equal(s.MovedVolumes, other.MovedVolumes) && slices.Equal(s.Kept, other.Kept) &&
		s.RestartToken == other.RestartToken && s.Restarting == other.Restarting && s.Placement == other.Placement && s.ConsoleLog == other.ConsoleLog
}

// keptAfter gives Kept for a machine that has these disks, and whose spec is to have those slots.
func (s *state) keptAfter(slots map[string]domainxml.Slot, disks []v1alpha1.DiskObservation) []string {
	const maxKept = 32
	declares := func(slots map[string]domainxml.Slot, source string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(slots)), func(slot domainxml.Slot) bool { return slot.Is(source) })
	}
	kept := slices.DeleteFunc(slices.Clone(s.Kept), func(source string) bool { return declares(slots, source) })
	for _, disk := range disks {
		if disk.Source != "" && declares(s.Disks, disk.Source) && !declares(slots, disk.Source) && !slices.Contains(kept, disk.Source) {
			kept = append(kept, disk.Source)
		}
	}
	return kept[max(0, len(kept)-maxKept):]
}

func recordMetadata(r *record) (hypervisor.Metadata, error) {
	text, err := r.Encode()
	return metadata(owner.MetadataNamespace, owner.MetadataPrefix, owner.MetadataTag, text), err
}

func metadata(namespace, prefix, tag, text string) hypervisor.Metadata {
	element := etree.NewElement(tag)
	element.SetText(text)
	return hypervisor.Metadata{Namespace: namespace, Prefix: prefix, XML: drift.Format(element)}
}

func runMetadata(r liveplan.Run) (hypervisor.Metadata, error) {
	text, err := r.Encode()
	return metadata(liveplan.RunNamespace, liveplan.RunPrefix, liveplan.RunTag, text), err
}
