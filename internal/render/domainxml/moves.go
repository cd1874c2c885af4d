package domainxml

import (
	"maps"
	"slices"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

// Move is where a disk's data lives after somebody took a snapshot of it, copied it or edited its source on the host.
// Going back to the declared source would lose all that the guest has written since. It is a stored format.
type Move struct {
	// To names the new source, as SourceOf does.
	To string `json:"to"`
	// Disk is a disk element that has only what is needed to open it. The backing chain is left out, as it changes unannounced.
	Disk string `json:"disk"`
}

// Moves are by the source that is declared.
type Moves map[string]Move

func moveTo(own *etree.Element) Move {
	disk := etree.NewElement(TagDisk)
	disk.CreateAttr("type", drift.Value(own, "@type"))
	if format := drift.Value(own, "driver/@type"); format != "" {
		disk.CreateElement("driver").CreateAttr("type", format)
	}
	copyChildren(disk, own, "source", "auth")
	// Cookies are credentials, and an index holds for one run.
	removeAll(disk, ".//cookies")
	for _, source := range disk.FindElements(".//source") {
		source.RemoveAttr("index")
	}
	return Move{To: SourceOf(own), Disk: drift.Format(disk)}
}

// copyChildren gives an element another's children of some names, in place of its own. The other may be nil.
func copyChildren(to, from *etree.Element, tags ...string) {
	for _, tag := range tags {
		removeAll(to, tag)
		if child := find(from, tag); child != nil {
			to.AddChild(child.Copy())
		}
	}
}

// bases names the layers below a disk, nearest first.
func bases(disk *etree.Element) []string {
	var sources []string
	for layer := find(disk, "backingStore"); SourceOf(layer) != ""; layer = find(layer, "backingStore") {
		sources = append(sources, SourceOf(layer))
	}
	return sources
}

// Applied is what a domain's record says was last defined.
type Applied struct {
	Baseline drift.Baseline
	Slots    map[string]Slot
	Moves    Moves
}

// FindMoves gives the writable disks that are not where they were declared. It needs no spec.
// Live is nil for a domain that is off. Replaced are the targets at which the running guest has a disk that the spec gave up.
func (a Applied) FindMoves(defined, live *etree.Element, replaced []string) Moves {
	last, err := drift.Parse(a.Baseline.Declared)
	if err != nil {
		return maps.Clone(a.Moves)
	}
	moves := Moves{}
	for _, applied := range Devices(last, TagDisk) {
		from := a.declaredSource(applied)
		known, wasMoved := a.Moves[from]
		if from == "" || !wasMoved && !isWritable(applied) {
			continue
		}
		own := diskByTarget(defined, Target(applied))
		// Where the guest writes outranks the definition, which a copy does not always update.
		running := runningDisk(applied, defined, live)
		if !slices.Contains([]string{"", from, SourceOf(own)}, SourceOf(running)) && (SourceOf(running) == known.To || !slices.Contains(replaced, Target(running))) {
			own = running
		}
		switch {
		case SourceOf(own) == "" && wasMoved:
			moves[from] = known
		case SourceOf(own) == "", SourceOf(own) == from:
		// libvirt fills in parts of some sources, such as a port.
		case SourceOf(applied) == from && drift.Covers(own.SelectElement("source"), applied.SelectElement("source")):
		default:
			moves[from] = moveTo(own)
		}
	}
	return moves
}

// runningDisk finds a disk in the running guest. One whose bus waits for a restart is there under its earlier target.
func runningDisk(applied, defined, live *etree.Element) *etree.Element {
	if running := diskByTarget(live, Target(applied)); running != nil {
		return running
	}
	for _, running := range Devices(live, TagDisk) {
		if diskByTarget(defined, Target(running)) == nil && slices.Contains(bases(running), SourceOf(applied)) {
			return running
		}
	}
	return nil
}

// declaredSource gives what the spec said of a disk that was applied. It is "" where the spec left the source to the machine.
func (a Applied) declaredSource(applied *etree.Element) string {
	for from, move := range a.Moves {
		if move.To == SourceOf(applied) {
			return from
		}
	}
	for _, slot := range a.Slots {
		if slot.Target != Target(applied) {
			continue
		}
		if slot.Source == "" {
			return ""
		}
		// A record that lists no moves has a snapshot's overlay here, with the declared source below it.
		for _, base := range bases(applied) {
			if slot.Is(base) {
				return base
			}
		}
	}
	return SourceOf(applied)
}

func isWritable(disk *etree.Element) bool {
	return disk.SelectElement("readonly") == nil && drift.Value(disk, "@device") != deviceCdrom
}

// knownMove finds a disk's move also by its volume's name, under which an adopted machine may have had it.
func (r *renderer) knownMove(d *disk) (Move, bool) {
	move, moved := r.Input.Moves[d.source()]
	if !moved && d.content.Name != "" {
		move, moved = r.Input.Moves[d.content.Pool+"/"+d.content.Name]
	}
	return move, moved
}

// noteMove makes a disk's move known under its source. A machine may be adopted with a snapshot on top of what the spec names.
func (r *renderer) noteMove(d *disk) {
	_, placed := r.Input.Slots[d.spec.Name]
	if move, moved := r.knownMove(d); moved {
		r.Input.Moves[d.source()] = move
	} else if r.Adopted && !placed && slices.Contains(bases(d.own), d.source()) && isWritable(d.own) {
		r.Input.Moves[d.source()] = moveTo(d.own)
	}
}

// followMoves points the declared disks, those of patches too, to where their data is.
func (r *renderer) followMoves() {
	for from, move := range r.Input.Moves {
		// While the old source is declared too, the new one must have taken its place.
		if next := diskWith(r.XML, move.To); next != nil && (diskWith(r.XML, from) == nil || Target(next) == Target(diskWith(r.Defined, move.To))) {
			r.Accepted = append(r.Accepted, from)
		}
	}
	for _, disk := range Devices(r.XML, TagDisk) {
		from := SourceOf(disk)
		move, moved := r.Input.Moves[from]
		if !moved && from != "" && isWritable(disk) && diskWith(r.Defined, from) == nil {
			r.NewSources = append(r.NewSources, from)
		}
		if place, err := drift.Parse(move.Disk); moved && err == nil && !slices.Contains(r.Accepted, from) {
			r.follow(disk, place)
			r.Declaration.Moves[from] = move
		}
	}
}

func (r *renderer) follow(disk, place *etree.Element) {
	disk.CreateAttr("type", drift.Value(place, "@type"))
	if driver := disk.SelectElement("driver"); driver != nil {
		driver.RemoveAttr("type")
		if format := drift.Value(place, "driver/@type"); format != "" {
			driver.CreateAttr("type", format)
		}
	} else {
		copyChildren(disk, place, "driver")
	}
	copyChildren(disk, place, "source", "auth")
	copyChildren(disk, diskWith(r.Defined, SourceOf(place)), "backingStore")
	r.byPath[SourceOf(place)] = true
	for name, slot := range r.Declaration.Slots {
		if slot.Target == Target(disk) {
			r.Writable[name] = false
		}
	}
}

func diskWith(domain *etree.Element, source string) *etree.Element {
	for _, disk := range Devices(domain, TagDisk) {
		if SourceOf(disk) == source {
			return disk
		}
	}
	return nil
}
