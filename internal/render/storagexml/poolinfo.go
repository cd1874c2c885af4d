package storagexml

import (
	"path"
	"strings"

	"libvirt.org/go/libvirtxml"
)

// PoolInfo is where a pool keeps its volumes.
type PoolInfo struct {
	Name, Type string
	// Folder holds its files or device nodes.
	Folder string
	// Source names the storage on its server: an export, a Ceph pool or an iSCSI target. It is empty for local storage.
	// The server is left out, since each host may know it by another name.
	Source string
	// Capacity is 0 if the pool does not tell.
	Capacity, Available uint64
}

// ReadPool interprets a pool's XML.
func ReadPool(pool *libvirtxml.StoragePool) PoolInfo {
	facts := PoolInfo{Name: pool.Name, Type: pool.Type}
	if pool.Target != nil && pool.Target.Path != "" {
		facts.Folder = path.Clean(pool.Target.Path)
	}
	if pool.Capacity != nil && pool.Available != nil {
		facts.Capacity, facts.Available = pool.Capacity.Value, pool.Available.Value
	}
	switch source := pool.Source; {
	case source == nil:
	case pool.Type == "netfs" && source.Dir != nil:
		facts.Source = path.Clean(source.Dir.Path)
	case pool.Type == "rbd":
		facts.Source = source.Name
	case pool.Type == "iscsi" && len(source.Device) > 0:
		facts.Source = source.Device[0].Path
	}
	return facts
}

// Kind is that of the pool's volumes. It is empty for a type that is not known.
func (p PoolInfo) Kind() Kind {
	return BackendOf(p.Type).Kind
}

// HoldsFiles says whether the pool is a folder of files.
func (p PoolInfo) HoldsFiles() bool {
	return p.Kind() == File && p.Folder != ""
}

// PathsOf gives the paths that a volume has or would have, with libvirt's own first. It is empty where only the storage can tell.
func (p PoolInfo) PathsOf(volume string) []string {
	switch {
	case p.Type == "rbd":
		return []string{p.Source + "/" + volume}
	case p.Folder == "" || p.Type == "iscsi":
		return nil
	case p.Type == "logical":
		// The device mapper doubles the dashes in each part.
		escape := strings.NewReplacer("-", "--").Replace
		return []string{path.Join(p.Folder, volume), "/dev/mapper/" + escape(path.Base(p.Folder)) + "-" + escape(volume)}
	default:
		return []string{path.Join(p.Folder, volume)}
	}
}
