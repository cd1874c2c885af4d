package storagexml

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/xmlpatch"
)

// imagesDir holds the folders of pools that name no path.
const imagesDir = "/var/lib/libvirt/images"

// PoolSchema says how a pool's XML is merged.
var PoolSchema = drift.Schema{
	"/pool/source/host":   {Ordered: true},
	"/pool/source/device": {Ordered: true},
}

// PoolFacts is what a pool's XML needs beside its spec.
type PoolFacts struct {
	Name, UUID string
	// SecretUUID is the libvirt secret that holds the password of source.auth.
	SecretUUID string
	// AdoptedType is the type of a pool that was adopted. Such a pool gets no defaults.
	AdoptedType string
}

// Pool renders what a spec declares of a pool.
func Pool(spec v1alpha1.PoolParameters, facts PoolFacts) (*etree.Element, error) {
	poolType := cmp.Or(spec.Type, v1alpha1.PoolType(facts.AdoptedType), v1alpha1.PoolDir)
	pool := libvirtxml.StoragePool{Type: string(poolType), Name: facts.Name, UUID: facts.UUID, Source: poolSource(poolType, spec.Source, facts)}

	target := libvirtxml.StoragePoolTarget{}
	if spec.Path != "" {
		target.Path = path.Clean(spec.Path)
	} else if facts.AdoptedType == "" {
		target.Path = defaultPath(poolType, facts.Name)
	}
	if spec.Permissions != nil {
		target.Permissions = new(libvirtxml.StoragePoolTargetPermissions(permissions(*spec.Permissions)))
	}
	if target != (libvirtxml.StoragePoolTarget{}) {
		pool.Target = &target
	}

	text, err := pool.Marshal()
	if err != nil {
		return nil, fmt.Errorf("render the pool: %w", err)
	}
	if text, err = xmlpatch.ApplyText(text, spec.XMLPatches); err != nil {
		return nil, err
	}
	return drift.Parse(text)
}

// defaultPath is empty where libvirt derives the path from the source.
func defaultPath(poolType v1alpha1.PoolType, name string) string {
	switch {
	case BackendOf(string(poolType)).Kind == File:
		return path.Join(imagesDir, name)
	case poolType == v1alpha1.PoolDisk:
		return "/dev"
	case poolType == v1alpha1.PoolISCSI:
		// Unlike /dev/sdX, these names hold across reboots.
		return "/dev/disk/by-path"
	default:
		return ""
	}
}

func poolSource(poolType v1alpha1.PoolType, spec *v1alpha1.PoolSource, facts PoolFacts) *libvirtxml.StoragePoolSource {
	if spec == nil {
		spec = &v1alpha1.PoolSource{}
	}
	source := &libvirtxml.StoragePoolSource{Name: spec.Name}
	if facts.AdoptedType == "" && (poolType == v1alpha1.PoolLogical || poolType == v1alpha1.PoolZFS) {
		source.Name = cmp.Or(spec.Name, facts.Name)
	}
	for _, device := range spec.Devices {
		source.Device = append(source.Device, libvirtxml.StoragePoolSourceDevice{Path: device})
	}
	for _, host := range spec.Hosts {
		server := libvirtxml.StoragePoolSourceHost{Name: host.Name}
		if host.Port != 0 {
			server.Port = strconv.Itoa(int(host.Port))
		}
		source.Host = append(source.Host, server)
	}
	if spec.Dir != "" {
		source.Dir = &libvirtxml.StoragePoolSourceDir{Path: spec.Dir}
	}
	if spec.Format != "" {
		source.Format = &libvirtxml.StoragePoolSourceFormat{Type: spec.Format}
	}
	if spec.Auth != nil {
		source.Auth = &libvirtxml.StoragePoolSourceAuth{
			Type: "chap", Username: spec.Auth.Username, Secret: &libvirtxml.StoragePoolSourceAuthSecret{UUID: facts.SecretUUID},
		}
		if poolType == v1alpha1.PoolRBD {
			source.Auth.Type = "ceph"
		}
	}
	return source
}

// PoolSecret renders the libvirt secret of a pool's login, and the value that libvirt expects in it.
func PoolSecret(poolType v1alpha1.PoolType, facts PoolFacts, password []byte) (*libvirtxml.Secret, []byte, error) {
	// It is not private, so that the provider can tell whether it is current without recording a digest of it.
	secret := &libvirtxml.Secret{Ephemeral: "no", Private: "no", UUID: facts.SecretUUID, Description: "login of pool " + facts.Name}
	text := strings.TrimRight(string(password), "\r\n")
	if text == "" {
		return nil, nil, errors.New("source.auth.passwordSecretRef: the key is empty; put the password in it")
	}
	if poolType != v1alpha1.PoolRBD {
		secret.Usage = &libvirtxml.SecretUsage{Type: "iscsi", Target: facts.SecretUUID}
		return secret, []byte(text), nil
	}
	secret.Usage = &libvirtxml.SecretUsage{Type: "ceph", Name: facts.SecretUUID}
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, nil, errors.New("source.auth.passwordSecretRef: the value is not a Ceph key; put in it what `ceph auth get-key` prints")
	}
	return secret, key, nil
}

// permissions writes the mode with four digits, as libvirt does.
func permissions(spec v1alpha1.Permissions) libvirtxml.StorageVolumeTargetPermissions {
	rendered := libvirtxml.StorageVolumeTargetPermissions{Mode: spec.Mode}
	if len(spec.Mode) == len("755") {
		rendered.Mode = "0" + spec.Mode
	}
	if spec.Owner != nil {
		rendered.Owner = strconv.FormatInt(*spec.Owner, 10)
	}
	if spec.Group != nil {
		rendered.Group = strconv.FormatInt(*spec.Group, 10)
	}
	return rendered
}

// HoldsFiles says whether a pool is a folder.
func HoldsFiles(pool *libvirtxml.StoragePool) bool {
	return pool.Target != nil && BackendOf(pool.Type).Kind == File
}

// PoolCapacity is the size of a pool's storage in bytes, as libvirt last measured it.
func PoolCapacity(pool *libvirtxml.StoragePool) uint64 {
	if pool.Capacity == nil {
		return 0
	}
	return pool.Capacity.Value
}
