package domain

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/domain/nic"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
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
	// RestartToken is the last one that was acted on.
	RestartToken string `json:"restartToken,omitempty"`
	// Restarting has an adopted domain started again, although its spec names no power state.
	Restarting bool `json:"restarting,omitempty"`
}

type record = owner.Record[state]

func (s *state) equal(other *state) bool {
	return s.Adopted == other.Adopted && s.Hardware == other.Hardware && s.Baseline.Equal(other.Baseline) &&
		maps.Equal(s.Disks, other.Disks) && s.Interfaces.Equal(other.Interfaces) &&
		maps.Equal(s.Moves, other.Moves) && maps.Equal(s.MovedVolumes, other.MovedVolumes) &&
		s.RestartToken == other.RestartToken && s.Restarting == other.Restarting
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

// Where a run sits in the <metadata> of a running domain.
const (
	runNamespace = "https://libvirt.m.crossplane.io/run"
	runPrefix    = "crossplane-run"
	runTag       = "run"
	runVersion   = 1
)

// run is what holds for one run of a guest. It is a stored format, kept in the live XML alone,
// so it outlives the provider and ends with the guest's QEMU process.
type run struct {
	Version int `json:"version"`
	// Before has, for each path that was redefined during this run, a digest of the value that it had at first.
	// Comparing the spec with the live XML would not do: libvirt rewrites too much of that at the start.
	Before map[string]string `json:"before,omitempty"`
	// Unplugs are the devices that were removed from the definition, by path.
	Unplugs map[string]unplug `json:"unplugs,omitempty"`
	// Refused has a digest of each change that the running machine could not take, by path.
	Refused map[string]string `json:"refused,omitempty"`
	// Balloon is the last request for memory.
	Balloon balloon `json:"balloon,omitzero"`
	// Restart is set by a new restart token.
	Restart bool `json:"restart,omitempty"`
	// StoppingSince is when the guest was first asked to shut down.
	StoppingSince time.Time `json:"stoppingSince,omitzero"`
}

type unplug struct {
	Field string `json:"field"`
	// Moved is true for a disk that the spec still has, at another target. The guest keeps it where it is.
	Moved    bool      `json:"moved,omitempty"`
	Requests int       `json:"requests,omitempty"`
	AskedAt  time.Time `json:"askedAt,omitzero"`
}

// balloon is in KiB.
type balloon struct {
	From uint `json:"from"`
	To   uint `json:"to"`
}

// editable gives a copy whose maps can be written to.
func (r run) editable() run {
	r.Version = runVersion
	r.Before, r.Unplugs, r.Refused = cloneOrMake(r.Before), cloneOrMake(r.Unplugs), cloneOrMake(r.Refused)
	return r
}

func cloneOrMake[V any](m map[string]V) map[string]V {
	clone := make(map[string]V, len(m))
	maps.Copy(clone, m)
	return clone
}

func (r run) metadata() (hypervisor.Metadata, error) {
	text, err := json.Marshal(r)
	if err != nil {
		return hypervisor.Metadata{}, fmt.Errorf("encode the notes on the running guest: %w", err)
	}
	return metadata(runNamespace, runPrefix, runTag, string(text)), nil
}

// embed puts the run into a domain's XML that has none.
func (r run) embed(domain *etree.Element) error {
	text, err := json.Marshal(r)
	if err != nil {
		return fmt.Errorf("encode the notes on the saved guest: %w", err)
	}
	parent := domain.SelectElement("metadata")
	if parent == nil {
		parent = domain.CreateElement("metadata")
	}
	element := parent.CreateElement(runPrefix + ":" + runTag)
	element.CreateAttr("xmlns:"+runPrefix, runNamespace)
	element.SetText(string(text))
	return nil
}

// takeRun removes the run from a domain's XML and returns it. One that cannot be read counts as none, which costs at most a longer shutdown.
func takeRun(domain *etree.Element) run {
	var r run
	for _, element := range domain.FindElements("metadata/" + runTag) {
		if element.NamespaceURI() != runNamespace {
			continue
		}
		if json.Unmarshal([]byte(element.Text()), &r) != nil || r.Version != runVersion {
			r = run{}
		}
		element.Parent().RemoveChild(element)
	}
	return r
}
