package networkxml

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// State is what a network's record remembers.
type State struct {
	// Frame is the XML that was last declared, without its entries.
	Frame drift.Baseline `json:"frame"`
	// Entries are those last declared. Any other entry is a domain's, or was made by hand.
	Entries []Entry `json:"entries,omitempty"`
	// Retired are entries that are no longer declared, for as long as the running network has them.
	Retired []Entry `json:"retired,omitempty"`
	// Patches is a digest of the xmlPatches.
	Patches   string     `json:"patches,omitempty"`
	Inherited *Inherited `json:"inherited,omitempty"`
	Pools     []Pool     `json:"addressPools,omitempty"`
}

func (s State) equal(other State) bool {
	return s.Frame.Equal(other.Frame) && slices.Equal(s.Entries, other.Entries) && slices.Equal(s.Retired, other.Retired) && s.Patches == other.Patches &&
		slices.EqualFunc(s.Pools, other.Pools, Pool.equal)
}

var schema = drift.Schema{
	"/network/ip":                             {Key: func(e *etree.Element) string { return prefixOf(e).String() }},
	"/network/route":                          {Key: drift.By("@address", "@prefix")},
	"/network/forward":                        {Derived: map[string][]string{"@mode": {"nat"}, "@dev": {"interface"}}},
	"/network/dns/forwarder":                  {Key: drift.By("@domain", "@addr")},
	"/network/portgroup":                      {Key: drift.By("@name")},
	"/network/dnsmasq:options/dnsmasq:option": {Key: drift.By("@value")},
}

// Network is a network as the host has it. Live is nil unless it runs, and both are nil if it does not exist.
type Network struct {
	Stored, Live *Definition
}

// Current is the definition in effect.
func (n Network) Current() *Definition {
	if n.Live != nil {
		return n.Live
	}
	return n.Stored
}

// Plan is the list of changes that make a network match its declaration.
type Plan struct {
	// Merged and State are what must be stored, and Define says that they are not yet.
	Merged *Definition
	State  State
	Define bool
	// Edits bring the running network's entries in line. They come after the definition, which notes what they remove.
	Edits []Edit
	// Restart names the fields that wait for a restart of the running network.
	Restart []string
}

// Plan merges the declaration into a network. With no state, as on adoption, it replaces entries that are in its way;
// otherwise one that it never declared is a ConflictError.
func (d *Declaration) Plan(network Network, last *State) (*Plan, error) {
	plan := &Plan{Merged: d.Definition, Define: true, State: State{Frame: schema.Declare(d.frame()), Patches: d.patches, Inherited: d.inherited, Pools: d.pools}}
	for _, i := range d.items {
		plan.State.Entries = append(plan.State.Entries, i.Entry)
	}
	if network.Stored == nil {
		return plan, plan.Merged.checkSubnets()
	}
	m := merger{declared: d, network: network, adopting: last == nil}
	if last != nil {
		m.last = *last
	}
	m.ours = newEntrySet(slices.Concat(m.last.Entries, m.last.Retired)...)

	result, err := schema.Merge(m.last.Frame, d.frame(), network.Stored.frame())
	if err != nil {
		return nil, err
	}
	plan.State.Frame = result.Baseline
	if plan.Merged, err = m.fill(result.Merged, network.Stored); err != nil {
		return nil, err
	}
	if network.Live != nil {
		if plan.Edits, plan.State.Retired, err = m.editLive(network.Live, plan.Merged); err != nil {
			return nil, err
		}
		plan.Restart = restartFields(network.Live, plan.Merged, d.patches)
	}
	plan.Define = m.adopting || len(result.Changes) > 0 || !plan.State.equal(m.last) || len(Differences(network.Stored, plan.Merged)) > 0
	return plan, plan.Merged.checkSubnets()
}

// Settle gives the state to record for a definition that libvirt has just stored, and says whether it differs from the given one.
func (d *Declaration) Settle(state State, stored *Definition) (State, bool) {
	before := state.Frame
	state.Frame = schema.Settle(d.frame(), stored.frame())
	return state, !state.Frame.Equal(before)
}

type merger struct {
	declared *Declaration
	network  Network
	last     State
	ours     entrySet
	adopting bool
}

// fill puts the declared entries into a merged frame, and those of others that can stay.
func (m merger) fill(root *etree.Element, stored *Definition) (*Definition, error) {
	if err := m.displaceSubnets(root, stored); err != nil {
		return nil, err
	}
	m.fitMode(root, stored)
	frame := newDefinition(root)
	subnets := root.SelectElements("ip")
	place := func(i item, subnet int) {
		if !i.isDHCP() && frame.dnsEnabled() && frame.OwnsBridge() {
			ensure(root, "dns").AddChild(i.element.Copy())
		} else if i.isDHCP() && subnet >= 0 {
			ensure(subnets[subnet], "dhcp").AddChild(i.element.Copy())
		}
	}
	for _, i := range m.declared.items {
		if !m.omitsPlaceholder(i) {
			place(i, frame.sameSubnet(m.declared.Definition, i))
		}
	}
	for _, i := range stored.items {
		remove, err := m.mustRemove(i, stored)
		if err != nil {
			return nil, err
		}
		if !remove && !m.declared.entries.has[i.Entry] {
			place(i, m.subnetAfterMerge(i, stored, frame))
		}
	}
	return newDefinition(root), nil
}

// sameSubnet finds here the subnet that holds an item in another definition.
func (d *Definition) sameSubnet(other *Definition, i item) int {
	if i.subnet < 0 {
		return -1
	}
	return d.subnetAt(other.Subnets[i.subnet].Prefix)
}

// subnetAfterMerge gives the index in frame of a stored entry's subnet. A reservation follows its address into a subnet that has grown or shrunk.
func (m merger) subnetAfterMerge(i item, stored, frame *Definition) int {
	subnet := frame.sameSubnet(stored, i)
	if subnet < 0 && i.Section == SectionDHCPHost && m.declared.HandsOut(i.IP) {
		return frame.subnetOf(i.IP)
	}
	return subnet
}

// mustRemove says whether the declaration requires an entry to be removed.
func (m merger) mustRemove(i item, in *Definition) (bool, error) {
	if m.declared.entries.has[i.Entry] {
		return false, nil
	}
	if m.ours.has[i.Entry] || (i.isDHCP() && slices.Contains(m.declared.withoutDHCP, in.Subnets[i.subnet].Prefix)) {
		return true, nil
	}
	if i.Section == SectionRange {
		overlaps := slices.ContainsFunc(m.declared.items, func(other item) bool { return i.overlaps(other.Entry) })
		return overlaps || m.declared.hasPlaceholder(in.Subnets[i.subnet].Prefix), nil
	}
	wanted, clashes := m.declared.entries.clash(i.Entry)
	if !clashes {
		return false, nil
	}
	_, wasOurs := m.ours.clash(i.Entry)
	// libvirt takes one DNS host for an address. A reserved name can do without: it resolves by its lease.
	reserved := i.Section == SectionDNSHost && in.ReservedFor(i.IP).Name == i.Name
	if m.adopting || wasOurs || reserved {
		return true, nil
	}
	return false, conflict("%s clashes with %s, which a domain reserved or someone added by hand; change either of them", wanted, i.Entry)
}

// ReservedFor gives the DHCP host of an address, or the zero value.
func (d *Definition) ReservedFor(ip netip.Addr) Entry {
	return d.entries.byKey[Entry{Section: SectionDHCPHost, IP: ip}]
}

// displaceSubnets removes subnets of others that libvirt could not run beside the declared ones.
func (m merger) displaceSubnets(root *etree.Element, stored *Definition) error {
	for _, element := range root.SelectElements("ip") {
		prefix := prefixOf(element)
		if m.declared.subnetAt(prefix) >= 0 {
			continue
		}
		index := stored.subnetAt(prefix)
		for _, wanted := range m.declared.Subnets {
			rivals := wanted.DHCP && index >= 0 && stored.Subnets[index].DHCP && wanted.Gateway.Is4() == prefix.Addr().Is4()
			if !rivals && !wanted.Prefix.Overlaps(prefix) {
				continue
			}
			if m.adopting {
				return fmt.Errorf("subnets: the network has %s, which overlaps %s or serves DHCP in its place; adopt it with %[1]s, and change that afterwards", prefix, wanted.Prefix)
			}
			root.RemoveChild(element)
			break
		}
	}
	return nil
}

// fitMode removes what libvirt filled in for an earlier mode, or would refuse now.
func (m merger) fitMode(root *etree.Element, stored *Definition) {
	if !m.declared.dnsEnabled() {
		removeAll(root.FindElements("dns/*"))
	}
	forward := m.declared.root.SelectElement("forward")
	if forward == nil {
		removeAll(root.SelectElements("forward"))
	}
	if m.declared.OwnsBridge() == stored.OwnsBridge() && (m.declared.OwnsBridge() || drift.Value(forward, "@dev") == "" || stored.Mode() != v1alpha1.NetworkBridge) {
		return
	}
	for _, tag := range []string{"forward", "bridge", "mac"} {
		removeAll(root.SelectElements(tag))
		if declared := m.declared.root.SelectElement(tag); declared != nil {
			root.AddChild(declared.Copy())
		}
	}
}

// editLive plans the edits of the running network. It leaves the DHCP of a subnet that waits for a restart, since guests still depend on it.
func (m merger) editLive(live, merged *Definition) (edits []Edit, retired []Entry, err error) {
	var last []Edit
	for _, i := range live.items {
		remove, err := m.mustRemove(i, live)
		if err != nil {
			return nil, nil, err
		}
		if remove && m.ours.has[i.Entry] {
			retired = append(retired, i.Entry)
		}
		_, inTheWay := m.declared.entries.clash(i.Entry)
		switch {
		case !remove || (i.isDHCP() && merged.sameSubnet(live, i) < 0):
		// These go last. A subnet that had neither for a moment would refuse a guest's renewal.
		case (i.Section == SectionRange || i.isPlaceholder()) && !inTheWay && !slices.Contains(m.declared.withoutDHCP, live.Subnets[i.subnet].Prefix):
			last = append(last, i.remove())
		default:
			edits = append(edits, i.remove())
		}
	}
	for _, i := range m.declared.items {
		omitted := m.omitsPlaceholder(i)
		i.subnet = live.sameSubnet(m.declared.Definition, i)
		if omitted || live.entries.has[i.Entry] || !live.acceptsLive(i, merged) {
			continue
		}
		if i.isPlaceholder() && !live.Subnets[i.subnet].DHCP {
			starter := live.gatewayRange(i.subnet)
			edits, last = append(edits, starter.add()), append(last, starter.remove())
		}
		edits = append(edits, i.add())
	}
	return append(edits, last...), retired, nil
}

// acceptsLive says whether an entry can be added to the running network before its restart.
func (d *Definition) acceptsLive(i item, merged *Definition) bool {
	if !i.isDHCP() {
		return d.dnsEnabled() && d.OwnsBridge()
	}
	return i.subnet >= 0 && !slices.ContainsFunc(d.Subnets, func(s Subnet) bool {
		return s.DHCP && s.Gateway.Is4() == i.IP.Is4() && merged.subnetAt(s.Prefix) < 0
	})
}

func (d *Declaration) checkEntries() error {
	seen := newEntrySet()
	for _, i := range d.items {
		if other, clashes := seen.clash(i.Entry); clashes {
			return fmt.Errorf("%s and %s share an address, MAC or name, which libvirt takes only once; drop or change one", other, i.Entry)
		}
		seen.add(i.Entry)
	}
	return nil
}

func (d *Definition) checkSubnets() error {
	switch {
	case d.needsSubnet() && len(d.Subnets) == 0:
		return fmt.Errorf("subnets: mode %s needs a subnet; add one, such as cidr: 192.168.100.0/24, or write mode: isolated", d.Mode())
	case !d.OwnsBridge() && len(d.Subnets) > 0:
		return errors.New("subnets: a network on a bridge or device of the host has none of its own; drop them, or change the mode")
	default:
		return nil
	}
}
