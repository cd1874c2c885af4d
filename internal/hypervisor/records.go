package hypervisor

import (
	"context"
	"fmt"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"
)

// Pools and volumes have no <metadata>, so their records are the descriptions of libvirt secrets that have no value.

// ReadRecord gives the text kept under a UUID, which is empty if there is none.
func (c *Conn) ReadRecord(ctx context.Context, id string) (string, error) {
	secret, err := secretOf(id)
	if err != nil {
		return "", err
	}
	text, err := read(ctx, c, "SecretGetXMLDesc", func(l *libvirt.Libvirt) (string, error) { return l.SecretGetXMLDesc(secret, 0) })
	if err != nil {
		return "", IgnoreNotFound(err)
	}
	return c.secrets.Of(secret.UUID, text, func(text string) (string, error) {
		var definition libvirtxml.Secret
		if err := definition.Unmarshal(text); err != nil {
			return "", fmt.Errorf("read libvirt secret %s: %w", id, err)
		}
		return definition.Description, nil
	})
}

// WriteRecord keeps text under a UUID, in place of what was there.
func (c *Conn) WriteRecord(ctx context.Context, id, text string) error {
	definition, err := (&libvirtxml.Secret{Ephemeral: "no", Private: "yes", UUID: id, Description: text}).Marshal()
	if err != nil {
		return fmt.Errorf("render libvirt secret %s: %w", id, err)
	}
	return mutate(ctx, c, "SecretDefineXML", func(l *libvirt.Libvirt) error {
		_, err := l.SecretDefineXML(definition, 0)
		return err
	})
}

// RemoveRecord removes the libvirt secret with that UUID, if there is one.
func (c *Conn) RemoveRecord(ctx context.Context, id string) error {
	secret, err := secretOf(id)
	if err != nil {
		return err
	}
	return IgnoreNotFound(mutate(ctx, c, "SecretUndefine", func(l *libvirt.Libvirt) error { return l.SecretUndefine(secret) }))
}

// ListRecords gives the UUIDs of the libvirt secrets that can be records: those that nothing uses.
func (c *Conn) ListRecords(ctx context.Context) ([]string, error) {
	return read(ctx, c, "ConnectListAllSecrets", func(l *libvirt.Libvirt) ([]string, error) {
		secrets, _, err := l.ConnectListAllSecrets(1, 0)
		var ids []string
		for _, secret := range secrets {
			if secret.UsageType == int32(libvirt.SecretUsageTypeNone) {
				ids = append(ids, uuid.UUID(secret.UUID).String())
			}
		}
		return ids, err
	})
}

// secretOf makes a handle without a look-up: the daemon finds a secret by its UUID alone.
func secretOf(id string) (libvirt.Secret, error) {
	value, err := uuid.Parse(id)
	if err != nil {
		return libvirt.Secret{}, fmt.Errorf("libvirt secret %q: %w", id, err)
	}
	return libvirt.Secret{UUID: libvirt.UUID(value)}, nil
}
