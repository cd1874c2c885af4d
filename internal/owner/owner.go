// Package owner says who owns an object on a host: the owner's identity, what derives from it, and the record that the host keeps.
//
// Everything here is a stored format. Changing a derivation would cut every released cluster off from its machines.
package owner

import (
	"crypto/sha256"
	"fmt"
	"net"
	"strings"

	"github.com/google/uuid"
)

var uuidSpace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("libvirt.m.crossplane.io"))

// Owner is a resource as its host knows it. It leaves out the UID, so that a restored or rebuilt cluster is still the owner.
type Owner struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String names the owner in messages.
func (o Owner) String() string {
	return fmt.Sprintf("%s %s/%s (ownerID %q)", o.Kind, o.Namespace, o.Name, o.ID)
}

// UUID is the UUID of the object that this owner creates.
func (o Owner) UUID() string {
	return deriveUUID("object", o.ID, o.Kind, o.Namespace, o.Name)
}

// MAC is the address of the owner's interface of that name.
//
// It keeps only the first byte of QEMU's 52:54:00, which marks a local unicast address:
// with three free bytes, a thousand interfaces would collide once in thirty networks.
func (o Owner) MAC(interfaceName string) string {
	sum := sha256.Sum256(join("mac", o.ID, o.Kind, o.Namespace, o.Name, interfaceName))
	return append(net.HardwareAddr{0x52}, sum[:5]...).String()
}

// PoolRecordUUID is the UUID of the libvirt secret that holds a pool's record.
func PoolRecordUUID(pool string) string {
	return deriveUUID("pool", pool)
}

// VolumeRecordUUID is the UUID of the libvirt secret that holds a volume's record.
func VolumeRecordUUID(pool, volume string) string {
	return deriveUUID("volume", pool, volume)
}

// SecretUUID is the UUID of a libvirt secret that this owner keeps for some purpose, such as a pool's login.
func (o Owner) SecretUUID(purpose string) string {
	return deriveUUID("secret", o.ID, o.Kind, o.Namespace, o.Name, purpose)
}

func deriveUUID(parts ...string) string {
	return uuid.NewSHA1(uuidSpace, join(parts...)).String()
}

// join separates with a byte that no name can hold.
func join(parts ...string) []byte {
	return []byte(strings.Join(parts, "\x00"))
}

// Placement is the part of a domain's record that lets a group count the machine while it has no resource.
type Placement struct {
	Group       string `json:"group"`
	Tenant      string `json:"tenant"`
	SpreadGroup string `json:"spreadGroup,omitempty"`
}
