package hypervisor

import (
	"context"
	"fmt"
	"slices"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// Pool is a storage pool as it was when it was read.
type Pool struct {
	Name   string
	Active bool
	// XML and Definition are what the pool runs with, or would start with.
	XML        string
	Definition *libvirtxml.StoragePool

	handle libvirt.StoragePool
}

// PoolSettings is what a pool will be after the host's next boot.
type PoolSettings struct {
	XML        string
	Persistent bool
	Autostart  bool
}

// Pool reads a pool. It never refreshes it.
func (c *Conn) Pool(ctx context.Context, name string) (*Pool, error) {
	handle, err := c.lookUpPool(ctx, name)
	if err != nil {
		return nil, err
	}
	active, err := readPool(ctx, c, name, "StoragePoolIsActive", func(l *libvirt.Libvirt) (int32, error) { return l.StoragePoolIsActive(handle) })
	if err != nil {
		return nil, err
	}
	text, err := c.poolXML(ctx, handle, 0)
	if err != nil {
		return nil, err
	}
	pool := &Pool{Name: name, Active: active == 1, XML: text, Definition: &libvirtxml.StoragePool{}, handle: handle}
	if err := pool.Definition.Unmarshal(text); err != nil {
		return nil, fmt.Errorf("read the XML of pool %q: %w", name, err)
	}
	return pool, nil
}

// PoolSettings reads a pool's persistent definition.
func (c *Conn) PoolSettings(ctx context.Context, pool *Pool) (PoolSettings, error) {
	text, err := c.poolXML(ctx, pool.handle, libvirt.StorageXMLInactive)
	if err != nil {
		return PoolSettings{}, err
	}
	persistent, err := readPool(ctx, c, pool.Name, "StoragePoolIsPersistent", func(l *libvirt.Libvirt) (int32, error) { return l.StoragePoolIsPersistent(pool.handle) })
	if err != nil {
		return PoolSettings{}, err
	}
	autostart, err := readPool(ctx, c, pool.Name, "StoragePoolGetAutostart", func(l *libvirt.Libvirt) (int32, error) { return l.StoragePoolGetAutostart(pool.handle) })
	return PoolSettings{XML: text, Persistent: persistent == 1, Autostart: autostart == 1}, err
}

// PoolNames lists every pool, active or not, but those of console logs.
func (c *Conn) PoolNames(ctx context.Context) ([]string, error) {
	pools, err := c.listPools(ctx, 0)
	names := make([]string, len(pools))
	for i, pool := range pools {
		names[i] = pool.Name
	}
	return names, err
}

// DefinePool creates a pool or replaces its persistent definition.
func (c *Conn) DefinePool(ctx context.Context, name, xml string) error {
	return mutatePool(ctx, c, name, "StoragePoolDefineXML", func(l *libvirt.Libvirt) error {
		_, err := l.StoragePoolDefineXML(xml, 0)
		return err
	})
}

// IsPoolConflict says whether libvirt refused to define a pool because another has its storage, name or UUID.
func IsPoolConflict(err error) bool {
	return hasCode(err, libvirt.ErrOperationFailed)
}

// IsSystemError says whether the host's system refused libvirt, as for a folder that is missing or may not be written.
func IsSystemError(err error) bool {
	return hasCode(err, libvirt.ErrSystemError)
}

// MakePoolFolder makes the folder or mount point of a stopped pool, if it has one, and gives it its permissions.
func (c *Conn) MakePoolFolder(ctx context.Context, pool *Pool) error {
	// For these types a build without flags only makes the folder. For any other it would format devices.
	if !slices.Contains([]string{"dir", "fs", "netfs"}, pool.Definition.Type) {
		return nil
	}
	return mutatePoolSlowly(ctx, c, pool.Name, "StoragePoolBuild", func(l *libvirt.Libvirt) error { return l.StoragePoolBuild(pool.handle, 0) })
}

// StartPool starts a pool. It makes a mount point, but not the folder of a dir pool, whose absence may mean that a mount is missing.
func (c *Conn) StartPool(ctx context.Context, pool *Pool) error {
	if pool.Definition.Type != "dir" {
		if err := c.MakePoolFolder(ctx, pool); err != nil {
			return err
		}
	}
	return mutatePoolSlowly(ctx, c, pool.Name, "StoragePoolCreate", func(l *libvirt.Libvirt) error { return l.StoragePoolCreate(pool.handle, 0) })
}

// StopPool stops a pool and leaves its data.
func (c *Conn) StopPool(ctx context.Context, pool *Pool) error {
	return mutatePoolSlowly(ctx, c, pool.Name, "StoragePoolDestroy", func(l *libvirt.Libvirt) error { return l.StoragePoolDestroy(pool.handle) })
}

// UndefinePool makes libvirt forget a stopped pool, and leaves its data.
func (c *Conn) UndefinePool(ctx context.Context, pool *Pool) error {
	return mutatePool(ctx, c, pool.Name, "StoragePoolUndefine", func(l *libvirt.Libvirt) error { return l.StoragePoolUndefine(pool.handle) })
}

// SetPoolAutostart says whether the pool starts when the host boots.
func (c *Conn) SetPoolAutostart(ctx context.Context, pool *Pool, autostart bool) error {
	var flag int32
	if autostart {
		flag = 1
	}
	return mutatePool(ctx, c, pool.Name, "StoragePoolSetAutostart", func(l *libvirt.Libvirt) error { return l.StoragePoolSetAutostart(pool.handle, flag) })
}

// RefreshPool makes libvirt look for volumes that came or went behind its back. It reads every volume's header,
// and is refused while one is being created or cloned.
func (c *Conn) RefreshPool(ctx context.Context, name string) error {
	handle, err := c.lookUpPool(ctx, name)
	if err != nil {
		return err
	}
	return mutatePoolSlowly(ctx, c, name, "StoragePoolRefresh", func(l *libvirt.Libvirt) error { return l.StoragePoolRefresh(handle, 0) })
}

// MeasurePool refreshes a pool and reads it again. It counts as a read, since it only brings libvirt up to date.
// A refusal is no error: libvirt was busy, and the figures are the earlier ones, or it could not read the storage and has stopped the pool.
func (c *Conn) MeasurePool(ctx context.Context, pool *Pool) (*Pool, error) {
	refresh := withoutResult(func(l *libvirt.Libvirt) error { return l.StoragePoolRefresh(pool.handle, 0) })
	if _, err := callPool(ctx, c, poolCall{pool: pool.Name, name: "StoragePoolRefresh", timeout: slowFactor * c.timeout}, refresh); err != nil && !IsRefused(err) {
		return nil, err
	}
	return c.Pool(ctx, pool.Name)
}

// AnnouncePool wakes those who wait on a pool, for a change of which libvirt sends no event.
func (c *Conn) AnnouncePool(name string) {
	c.pools.announce(name)
}

// PoolPassword reads the value of a libvirt secret, which is nil if it has none or does not exist.
func (c *Conn) PoolPassword(ctx context.Context, id string) ([]byte, error) {
	secret, err := secretOf(id)
	if err != nil {
		return nil, err
	}
	password, err := read(ctx, c, "SecretGetValue", func(l *libvirt.Libvirt) ([]byte, error) { return l.SecretGetValue(secret, 0) })
	return password, IgnoreNotFound(err)
}

// SetPoolPassword keeps a storage login in a libvirt secret.
func (c *Conn) SetPoolPassword(ctx context.Context, secret *libvirtxml.Secret, password []byte) error {
	text, err := secret.Marshal()
	if err != nil {
		return fmt.Errorf("render libvirt secret %s: %w", secret.UUID, err)
	}
	handle, err := mutateFor(ctx, c, "SecretDefineXML", func(l *libvirt.Libvirt) (libvirt.Secret, error) { return l.SecretDefineXML(text, 0) })
	if err != nil {
		return err
	}
	return mutate(ctx, c, "SecretSetValue", func(l *libvirt.Libvirt) error { return l.SecretSetValue(handle, password, 0) })
}

func (c *Conn) lookUpPool(ctx context.Context, name string) (libvirt.StoragePool, error) {
	return readPool(ctx, c, name, "StoragePoolLookupByName", func(l *libvirt.Libvirt) (libvirt.StoragePool, error) { return l.StoragePoolLookupByName(name) })
}

func (c *Conn) poolXML(ctx context.Context, handle libvirt.StoragePool, flags libvirt.StorageXMLFlags) (string, error) {
	return readPool(ctx, c, handle.Name, "StoragePoolGetXMLDesc", func(l *libvirt.Libvirt) (string, error) { return l.StoragePoolGetXMLDesc(handle, flags) })
}

func (c *Conn) listPools(ctx context.Context, flags libvirt.ConnectListAllStoragePoolsFlags) ([]libvirt.StoragePool, error) {
	return readAllPools(ctx, c, "ConnectListAllStoragePools", func(l *libvirt.Libvirt) ([]libvirt.StoragePool, error) {
		pools, _, err := l.ConnectListAllStoragePools(1, flags)
		return slices.DeleteFunc(pools, func(pool libvirt.StoragePool) bool { return isConsolePool(pool.Name) }), err
	})
}
