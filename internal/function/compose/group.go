package compose

import (
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// A resource can never leave the HostGroup that it refers to. So a group's name is believed only once the group has been seen.
// It is asked for only until then, because Crossplane composes a claim again whenever something that it asked for changes.

// hostGroup reads a location's hostGroup, which is empty if it has none.
func (c *catalogue) hostGroup(location entry) (string, *Condition) {
	name, isText := location.optionalText("hostGroup")
	if !isText || (name != "" && len(validation.IsDNS1123Subdomain(name)) > 0) {
		return "", because(ReasonInvalidCatalogue, "the catalogue's %s.hostGroup must be the name of a HostGroup, as text in quotes: %s", location.path, askToCorrect)
	}
	return name, nil
}

// askForGroup gives a group, or nil if there is none. Until Crossplane has answered, it composes again with the answer and uses no result.
func (c *catalogue) askForGroup(name string) (group *v1alpha1.HostGroup, answered bool) {
	c.neededGroup = name
	if group, answered = c.groups[name]; group != nil && group.DeletionTimestamp != nil {
		group = nil
	}
	return group, answered
}

// groupForNewMachine gives the group to which a location's new machines go, if any.
func (c *catalogue) groupForNewMachine(location entry) (string, *Condition) {
	name, problem := c.hostGroup(location)
	if name == "" {
		return "", problem
	}
	if group, answered := c.askForGroup(name); answered && group == nil {
		return "", because(ReasonInvalidCatalogue, "the catalogue's %s.hostGroup names no HostGroup that exists: %s", location.path, askToCorrect)
	}
	return name, nil
}

// groupToJoin gives the group that a machine on a config joins: one that its location has beside that config, and that lists it.
// A machine that cannot join runs on as it is, so a mistake is only a warning.
func (c *catalogue) groupToJoin(locationName, config string) string {
	location := c.root.at("locations", locationName)
	if beside, _ := location.text("providerConfig"); beside != config {
		return ""
	}
	var group *v1alpha1.HostGroup
	name, problem := c.hostGroup(location)
	wrong := problem != nil
	if name != "" {
		group, wrong = c.askForGroup(name)
	}
	if group != nil && slices.Contains(group.Spec.Hosts, v1alpha1.HostName(config)) {
		return name
	}
	if wrong {
		c.warn("%s.hostGroup names no HostGroup that lists its providerConfig, so this machine has not joined one", location.path)
	}
	return ""
}

// checkSpreadGroup refuses a spreadGroup for a machine that has no hosts to choose from.
func checkSpreadGroup(spec Spec, p *placement) *Condition {
	if spec.SpreadGroup == "" || p.HostGroup != "" {
		return nil
	}
	return because(v1alpha1.ReasonInvalid, "spreadGroup: at location %q this machine is not on a group of hosts, so it cannot be kept apart from others; leave spreadGroup out, or ask the platform team for a location that is a group", spec.Location)
}

// awaitsMachine says whether a disk has no host only because its machine has none, or does not have the disk yet.
func (m machine) awaitsMachine(key Key) bool {
	s := m.observed.state(key)
	return key != KeyMachine && !key.IsSnapshot() && m.placement.HostGroup != "" && s.host == "" && !s.made && s.ready.Reason == v1alpha1.ReasonWaitingForDependency
}

// justJoined says whether the only change that the provider has not seen yet is that a Ready machine has joined its group.
// That changes nothing on the host, so the claim stays Ready.
func (m machine) justJoined(s state) bool {
	// Crossplane gives its own conditions a generation, and none to MachineReady.
	was := m.claim.Status.GetCondition(xpv2.TypeReady)
	return m.placement.HostGroup != "" && m.placement.ProviderConfig != "" &&
		was.Reason == xpv2.ReasonAvailable && was.ObservedGeneration == m.claim.Generation &&
		s.ready.Reason == xpv2.ReasonAvailable && s.ready.ObservedGeneration == s.Generation-1 && !s.current()
}
