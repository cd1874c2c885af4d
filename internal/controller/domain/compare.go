package domain

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
	"github.com/providerlibvirt/provider-libvirt/internal/render/liveplan"
)

// comparison is how a machine differs from its spec.
type comparison struct {
	// state has the parts of the record that follow from the XML.
	state state
	// moves are all known moves, also of disks that the spec removes. accepted are those whose new source the spec declares.
	moves    domainxml.Moves
	accepted []string
	// writable are the disks whose volumes the guest writes to, by name.
	writable map[string]bool
	// redefined are the fields in which the definition differs.
	redefined []string
	live      liveplan.Plan
	// dropped is what libvirt did not keep of the last definition.
	dropped domainxml.Dropped

	// The rest is nil once the machine is settled.
	declared *domainxml.Declaration
	// merged is the XML to define. It is nil if the definition is as declared.
	merged *etree.Element
	namer  domainxml.Namer
}

// compare compares the machine with the spec. A settled machine is not compared again until it or the inputs change.
func (e *external) compare(ctx context.Context) (*comparison, error) {
	in := e.inputs.render
	hash := sha256.New()
	hash.Write(e.memo.xml[:])
	if err := json.NewEncoder(hash).Encode(in); err != nil {
		return nil, fmt.Errorf("fingerprint the spec: %w", err)
	}
	inputs := fingerprint(hash.Sum(nil))
	if e.machine != nil && !e.machine.transient && e.memo.settled != nil && e.memo.inputs == inputs {
		return e.memo.settled, nil
	}
	c, err := e.compareAnew(ctx, in)
	if err == nil && c.merged == nil && c.live.Idle() {
		e.memo.inputs, e.memo.settled = inputs, &comparison{state: c.state, moves: c.moves, accepted: c.accepted, writable: c.writable, live: c.live, dropped: c.dropped}
	}
	return c, err
}

func (e *external) compareAnew(ctx context.Context, in domainxml.Input) (*comparison, error) {
	m := e.machine
	if m != nil {
		if err := m.parse(); err != nil {
			return nil, err
		}
		if m.transient {
			m.defined = domainxml.AsStarted(e.state.Baseline, m.defined)
		}
		in.Defined, in.Live = m.defined, m.live
	}
	in.Moves = domainxml.Moves{}
	maps.Copy(in.Moves, m.findMoves())
	declared, err := e.render(ctx, in)
	if err != nil {
		return nil, err
	}
	maps.Copy(in.Moves, declared.Moves)
	interfaces := slices.Concat(e.state.Interfaces.Identities, e.inputs.interfaces.State.Identities)
	c := &comparison{
		declared: declared, namer: domainxml.NewNamer(in, declared, interfaces), writable: declared.Writable, moves: in.Moves, accepted: declared.Accepted,
		state: state{Adopted: in.Adopted, Disks: declared.Slots, Moves: declared.Moves, MovedVolumes: e.movedVolumes(declared)},
	}
	if !in.Adopted {
		c.state.Hardware = in.Hardware
	}
	if m == nil {
		c.merged, c.state.Baseline = declared.Initial(), domainxml.Schema.Declare(declared.XML)
		return c, nil
	}

	result, err := declared.Merge(e.state.Baseline, m.defined)
	if err != nil {
		return nil, notready.Invalid("%v", err)
	}
	c.state.Baseline, c.redefined = result.Baseline, c.namer.Names(domainxml.ChangedPaths(result, m.defined))
	if len(result.Changes) > 0 || m.transient {
		c.merged = result.Merged
	} else if len(result.Baseline.Normalised) > 0 {
		c.dropped = declared.Dropped(m.defined, c.namer)
	}
	if m.active() {
		if copied := m.live.FindElement("devices/disk[mirror]"); copied != nil && c.merged != nil {
			return nil, notready.Waiting("disk %s is being copied or committed on the host, and the definition is left alone until that ends; see virsh blockjob %s %[1]s", domainxml.Target(copied), e.Name)
		}
		c.live = liveplan.New(liveplan.Input{Declared: declared, Defined: m.defined, Live: m.live, Run: m.run, Namer: c.namer, Adopted: in.Adopted, Now: time.Now()})
	}
	return c, nil
}

// render declares the machine. It adds to the input what the declaration turns out to need from the host:
// first the moves of disks that are new to the machine, and then the chains of the files that it ends up with.
func (e *external) render(ctx context.Context, in domainxml.Input) (*domainxml.Declaration, error) {
	declared, err := domainxml.Render(in)
	if err != nil {
		return nil, notready.Invalid("%v", err)
	}
	found, err := e.recallMoves(ctx, in.Moves, declared.NewSources)
	switch {
	case err != nil:
		return nil, err
	case found:
		return e.render(ctx, in)
	}
	if err := declared.CheckBases(); err != nil {
		return nil, notready.Invalid("%v", err)
	}
	// Reading a file that is in no pool needs a temporary pool, which a resource that only observes may not create.
	if len(declared.UnreadChains) == 0 || e.standing == lifecycle.ReadOnly {
		return declared, nil
	}
	in.Chains = map[string]*libvirtxml.DomainDiskBackingStore{}
	for _, file := range declared.UnreadChains {
		// A chain that cannot be read is left to libvirt, which says at the start what is wrong with it.
		if in.Chains[file], err = e.Volumes().ChainOf(ctx, file); hypervisor.IsUnreachable(err) {
			return nil, err
		}
	}
	return domainxml.Render(in)
}
