package storage

// State is where a volume stands.
type State string

// The states of a volume.
const (
	// Absent means that there is no volume, and that no data is missing. It may be made.
	Absent State = "Absent"
	// Partial means that the volume is being filled or wiped, or that such work was cut off. Nothing may use it.
	Partial State = "Partial"
	// Complete means that the volume has a record and all of its content.
	Complete State = "Complete"
	// Lost means that the volume was complete, and that all or part of it is missing. It is reported and never repaired.
	Lost State = "Lost"
	// PoolDown means that nothing is known, since the pool is missing, inactive or not mounted.
	PoolDown State = "PoolDown"
	// Foreign means that somebody else put the volume there.
	Foreign State = "Foreign"
)

// content is what the pool shows under a volume's name.
type content int

const (
	// unseen is all that a pool that is down shows.
	unseen content = iota
	missing
	// partial is a volume that a provider has begun to fill, on this host or another.
	partial
	// short is a volume with less capacity than it had, or a qcow2 file that ends before its data.
	short
	present
)

// stateOf gives a volume's state from the phase in its record, which is empty if it has none, and from its content.
func stateOf(recorded phase, found content) State {
	switch {
	case found == unseen:
		return PoolDown
	case recorded == complete && found == present:
		return Complete
	case recorded == complete:
		return Lost
	case found == missing:
		return Absent
	case found == present && recorded != wiping:
		// With a record, this is a file that was put in the place of a partial import.
		return Foreign
	default:
		return Partial
	}
}
