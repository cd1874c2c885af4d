package liveplan

import (
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// Where a Run is kept in the <metadata> of a running domain.
const (
	RunNamespace = "https://libvirt.m.crossplane.io/run"
	RunPrefix    = "crossplane-run"
	RunTag       = "run"

	runVersion = 1
)

// Run is what the provider notes about one run of a guest. It is a stored format, kept in the live XML alone,
// so it outlives the provider and ends with the guest's QEMU process.
type Run struct {
	Version int `json:"version"`
	// Before has, for each path that was redefined during this run, a digest of the value that it had at first.
	// Comparing the spec with the live XML would not do: libvirt rewrites too much of that at the start.
	Before map[drift.Path]string `json:"before,omitempty"`
	// Unplugs are the devices that were removed from the definition.
	Unplugs map[drift.Path]Unplug `json:"unplugs,omitempty"`
	// Refused has a digest of each change that the running machine could not take.
	Refused map[drift.Path]string `json:"refused,omitempty"`
	// Balloon is the last request for memory.
	Balloon Balloon `json:"balloon,omitzero"`
	// Restart is set by a new restart token.
	Restart bool `json:"restart,omitempty"`
	// StoppingSince is when the guest was first asked to shut down.
	StoppingSince time.Time `json:"stoppingSince,omitzero"`
}

// Unplug is a device that the running guest is to release.
type Unplug struct {
	Field string `json:"field"`
	// Moved is true for a disk that the spec still has, at another target. The guest keeps it where it is.
	Moved    bool      `json:"moved,omitempty"`
	Requests int       `json:"requests,omitempty"`
	AskedAt  time.Time `json:"askedAt,omitzero"`
}

// Balloon is a request for memory, in KiB.
type Balloon struct {
	From uint `json:"from"`
	To   uint `json:"to"`
}

// Encode returns the text that is stored.
func (r Run) Encode() (string, error) {
	r.Version = runVersion
	text, err := json.Marshal(r)
	if err != nil {
		return "", fmt.Errorf("encode the notes on the running guest: %w", err)
	}
	return string(text), nil
}

// Embed puts the run into a domain's XML that has none.
func (r Run) Embed(domain *etree.Element) error {
	text, err := r.Encode()
	if err != nil {
		return err
	}
	parent := domain.SelectElement("metadata")
	if parent == nil {
		parent = domain.CreateElement("metadata")
	}
	element := parent.CreateElement(RunPrefix + ":" + RunTag)
	element.CreateAttr("xmlns:"+RunPrefix, RunNamespace)
	element.SetText(text)
	return nil
}

// TakeRun removes the run from a domain's XML and returns it. One that cannot be read counts as none, which costs at most a longer shutdown.
func TakeRun(domain *etree.Element) Run {
	var r Run
	for _, element := range domain.FindElements("metadata/" + RunTag) {
		if element.NamespaceURI() != RunNamespace {
			continue
		}
		if json.Unmarshal([]byte(element.Text()), &r) != nil || r.Version != runVersion {
			r = Run{}
		}
		element.Parent().RemoveChild(element)
	}
	return r
}

// Redefined reports whether the definition has changed at or below a path during this run.
func (r Run) Redefined(ancestor drift.Path) bool {
	for path := range r.Before {
		if path.Under(ancestor) {
			return true
		}
	}
	return false
}

// AfterRequest returns the run as it is once the guest was asked to release a device or to move its balloon.
func (r Run) AfterRequest(change Change, now time.Time) Run {
	r = r.clone()
	if change.Action == SetMemory {
		r.Balloon = Balloon{From: change.from, To: change.To}
		return r
	}
	unplug := r.Unplugs[change.Path]
	unplug.Requests, unplug.AskedAt = unplug.Requests+1, now
	r.Unplugs[change.Path] = unplug
	return r
}

// AfterRefusal returns the run in which a change waits for a restart, and is not tried again.
func (r Run) AfterRefusal(change Change) Run {
	r = r.clone()
	r.Refused[change.Path] = change.digest
	return r
}

// clone returns a copy whose maps can be written to. The original may be shared between reconciles.
func (r Run) clone() Run {
	r.Before, r.Unplugs, r.Refused = cloneOrMake(r.Before), cloneOrMake(r.Unplugs), cloneOrMake(r.Refused)
	return r
}

func cloneOrMake[V string | Unplug](m map[drift.Path]V) map[drift.Path]V {
	clone := make(map[drift.Path]V, len(m))
	maps.Copy(clone, m)
	return clone
}
