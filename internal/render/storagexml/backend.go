// Package storagexml renders pools and volumes as libvirt XML, and reads what libvirt says of them. It is pure.
package storagexml

// Kind is how a domain reaches a volume, as libvirt spells it.
type Kind string

// The kinds of volume that can be a disk.
const (
	File    Kind = "file"
	Block   Kind = "block"
	Network Kind = "network"
)

// Reach says where the original of a clone may be.
type Reach int

// The values of Reach.
const (
	NoClones Reach = iota
	SamePool
	// AnyLocalPool is any pool of files or block devices.
	AnyLocalPool
)

// Backend is what libvirt can do with the volumes of one type of pool.
// Only files have formats and overlays, and only in a file does unwritten space read as zero.
type Backend struct {
	Kind Kind
	// Creates is false where volumes are made and deleted on the storage server.
	Creates bool
	Imports bool
	Clones  Reach
	Grows   bool
	Wipes   bool
	// KeepsOldBytes says that a new volume holds whatever its part of the device held before.
	KeepsOldBytes bool
}

var files = Backend{Kind: File, Creates: true, Imports: true, Clones: AnyLocalPool, Grows: true, Wipes: true}

var devices = Backend{Kind: Block, Creates: true, Imports: true, Clones: AnyLocalPool, Wipes: true, KeepsOldBytes: true}

var backends = map[string]Backend{
	"dir":     files,
	"fs":      files,
	"netfs":   files,
	"logical": devices,
	"disk":    devices,
	"zfs":     {Kind: Block, Creates: true, Imports: true},
	"iscsi":   {Kind: Block, Wipes: true},
	"rbd":     {Kind: Network, Creates: true, Clones: SamePool, Grows: true, Wipes: true},
}

// BackendOf describes a type of pool. The volumes of a type that is not in the table can only be used as they are.
func BackendOf(poolType string) Backend {
	return backends[poolType]
}
