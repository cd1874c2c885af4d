package compose

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

const placementVersion = 1

// placement is what the catalogue said about a machine. Every composed resource keeps it in an annotation, so that
// the catalogue can change or vanish. It is a stored format: a new key must be optional, and a placement
// without it must render as before.
type placement struct {
	Version  int    `json:"version"`
	Name     string `json:"name"`
	Hostname string `json:"hostname"`

	LocationName   string `json:"locationName,omitempty"`
	Namespace      string `json:"namespace"`
	ProviderConfig string `json:"providerConfig,omitempty"`
	Pool           string `json:"pool"`
	SeedPool       string `json:"seedPool,omitempty"`
	// HostGroup takes the place of ProviderConfig. A machine that has joined its group has both.
	HostGroup string `json:"hostGroup,omitempty"`

	image `json:",inline"`

	Firmware string `json:"firmware"`
	// DefaultUser lets the machine have the vendor-data that keeps the image's default user.
	DefaultUser bool `json:"defaultUser,omitempty"`

	NetworkName string     `json:"networkName"`
	Network     attachment `json:"network"`
	// KeptAddresses are the leases that a rebuild has turned into reservations, by the networks' names in the catalogue.
	KeptAddresses map[string]v1alpha1.IPAddress `json:"keptAddresses,omitempty"`
}

// image is what a root disk is made from. A root disk that is being replaced keeps its own.
type image struct {
	ImageName        string              `json:"imageName,omitempty"`
	Base             v1alpha1.VolumeName `json:"base"`
	Clone            bool                `json:"clone"`
	CloneIfNoOverlay bool                `json:"cloneIfNoOverlay,omitempty"`
}

// attachment is a libvirt network or a bridge.
type attachment struct {
	Network string            `json:"network,omitempty"`
	Bridge  v1alpha1.LinkName `json:"bridge,omitempty"`
}

// decision is where a machine is, and what keeps it from being where its claim says.
type decision struct {
	// placement is nil for a machine that cannot be placed.
	placement *placement
	problem   *Condition
	// noImage says that a rebuild has nothing to make its root disk from.
	noImage bool
	// paused are resources that the provider may only observe, and dropped are those that Crossplane is to delete.
	// A correction of image or location takes a resource through both.
	paused, dropped []Key
}

// place keeps a machine where it is. It reads the catalogue only for a new machine, for a changed image, location
// or network, for a rebuild, for a group to join, and for the seedPool of a machine that could not be defined yet.
func (m machine) place(offers *catalogue) decision {
	spec, observed := m.spec, m.observed
	p := keptPlacement(spec, observed)
	switch {
	case p == nil:
		p, problem := m.newPlacement(offers)
		return decision{placement: p, problem: problem}
	case p.Version > placementVersion:
		return decision{problem: because(v1alpha1.ReasonInvalid, "a later release has composed this machine: ask the platform team to install that release again")}
	case p.LocationName != "" && p.LocationName != spec.Location:
		return m.correct(p, offers)
	}
	d := m.chooseImage(p, offers)
	if p = d.placement; !d.noImage && p.ImageName != "" && p.ImageName != spec.Image {
		return m.correct(p, offers)
	}

	// The names are optional keys. They are added only to a machine that may need a correction.
	if users := m.imageUsers(); observed.state(users[0]).ready.Message != "" && !observed.anyMade(users...) {
		p.LocationName, p.ImageName = spec.Location, spec.Image
	}
	if p.HostGroup == "" {
		p.HostGroup = offers.groupToJoin(spec.Location, p.ProviderConfig)
	}
	if p.NetworkName != spec.Network {
		network, problem := offers.network(spec.Location, spec.Network)
		if problem != nil {
			d.problem = combine(d.problem, problem)
			return d
		}
		p.NetworkName, p.Network = spec.Network, network
	}
	domain := observed.state(KeyMachine)
	if !domain.made && slices.Contains([]xpv2.ConditionReason{v1alpha1.ReasonInvalid, v1alpha1.ReasonWaitingForDependency, v1alpha1.ReasonUnschedulable}, domain.ready.Reason) {
		pool, problem := offers.seedPool(spec.Location, p.SeedPool)
		p.SeedPool, d.problem = pool, combine(d.problem, problem)
	}
	return d
}

// placementOf reads a resource's annotation. It is nil for a resource that has none, or that a correction has dropped.
func (o Observed) placementOf(key Key) *placement {
	s, p := o.state(key), &placement{}
	if (s.deleting() && !s.made) || json.Unmarshal([]byte(s.Annotations[AnnotationPlacement]), p) != nil || p.Name == "" {
		return nil
	}
	return p
}

// keptPlacement reads the annotations. They differ while a change is being applied, and one with the claim's network is the later.
// Once one resource has joined a group, all do.
func keptPlacement(spec Spec, observed Observed) (kept *placement) {
	joined := map[string]string{}
	for _, key := range observed.keys() {
		p := observed.placementOf(key)
		if p == nil {
			continue
		}
		if kept == nil || p.NetworkName == spec.Network {
			kept = p
		}
		joined[p.ProviderConfig] = cmp.Or(joined[p.ProviderConfig], p.HostGroup)
	}
	if kept != nil && kept.HostGroup == "" {
		kept.HostGroup = joined[kept.ProviderConfig]
	}
	return kept
}

// newPlacement needs all of the claim to be right, since a guest configures its networks at first boot only.
func (m machine) newPlacement(offers *catalogue) (*placement, *Condition) {
	claim, spec := m.claim, m.spec
	name, hostname := names(claim)
	p, problem := offers.fill(placement{
		Version: placementVersion, Name: name, Hostname: hostname, Namespace: claim.Namespace,
		LocationName: spec.Location, NetworkName: spec.Network,
		image: image{ImageName: spec.Image, CloneIfNoOverlay: true}, DefaultUser: true,
	})
	network, networkProblem := offers.network(spec.Location, spec.Network)
	seedPool, seedPoolProblem := offers.seedPool(spec.Location, "")
	for _, extra := range spec.ExtraNetworks {
		_, extraProblem := offers.extraNetwork(spec.Location, extra.Name)
		networkProblem = combine(networkProblem, extraProblem)
	}
	if problem = combine(problem, networkProblem, seedPoolProblem); problem != nil {
		return nil, problem
	}
	_, limitProblem := machine{spec: spec}.withinLimits(offers, spec.Location)
	if problem = combine(checkSpreadGroup(spec, p), limitProblem); problem != nil {
		return nil, problem
	}
	p.Network, p.SeedPool = network, seedPool
	return p, nil
}

// names gives the name of a machine's Domain, and its guest's host name. Nothing is random, so a rebuilt cluster finds
// its machines. The Domain's name is never shortened, so nobody can choose a claim name that leads to another team's disks.
func names(claim Claim) (name, hostname string) {
	const longestHostnameStem = 54
	namespace, name := claim.Team()
	hash := digest(claim.GroupVersionKind().Group + "/" + namespace + "/" + name)[:8]
	stem := strings.TrimPrefix(namespace+"-"+name, "-")
	hostname = strings.ReplaceAll(stem, ".", "-")
	return stem + "-" + hash, hostname[:min(len(hostname), longestHostnameStem)] + "-" + hash
}
