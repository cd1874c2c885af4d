package firstboot

import (
	"context"
	"fmt"
	"slices"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/inventory"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
	"github.com/providerlibvirt/provider-libvirt/internal/storage/nfs"
)

// findFormer gives the ledger's volumes that are no longer wanted, but for those that must wait.
func (p *Plan) findFormer(ctx context.Context) ([]generatedVolume, error) {
	s := p.session
	var former []generatedVolume
	for _, volume := range p.ledger.Generated {
		if slices.ContainsFunc(p.wanted, func(wanted wantedVolume) bool { return wanted.sameAs(volume) }) {
			continue
		}
		// An old volume in a stopped pool must not hold the domain up.
		pool, err := s.Conn.Pool(ctx, volume.Pool)
		if hypervisor.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if pool == nil || pool.Active {
			former = append(former, volume)
		} else {
			s.WakeOnObject(hypervisor.KindPool, volume.Pool)
		}
	}
	if len(former) == 0 {
		return nil, nil
	}
	// A managed save holds an XML of its own, which names the volumes that the guest ran with.
	if saved, err := s.Conn.HasManagedSave(ctx, s.Name); saved || hypervisor.IgnoreNotFound(err) != nil {
		return nil, err
	}
	return former, nil
}

// unnamed gives the volumes that none of the XMLs has as a disk or an fw_cfg entry.
func unnamed(volumes []generatedVolume, xmls []string) []generatedVolume {
	if len(volumes) == 0 {
		return nil
	}
	named := map[string]bool{}
	for _, xml := range xmls {
		doc := etree.NewDocument()
		if err := doc.ReadFromString(xml); err != nil {
			return nil
		}
		for _, element := range doc.FindElements("//*[@file]") {
			named[element.SelectAttrValue("file", "")] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(volumes), func(volume generatedVolume) bool { return named[volume.Path] })
}

// Sweep removes the volumes that are no longer wanted and that neither the persistent nor the live XML names.
func (p *Plan) Sweep(ctx context.Context, xmls ...string) error {
	return p.ledger.discard(ctx, unnamed(p.former, xmls))
}

// Remains says whether a deleting resource has generated volumes left, which it can have without a domain.
func Remains(ctx context.Context, s *lifecycle.Session) (bool, error) {
	ledger, err := readLedger(ctx, s)
	if err != nil {
		return false, err
	}
	return len(ledger.Generated) > 0 && !ledger.inherited, nil
}

// Remove removes the generated volumes of a domain that has been undefined. It reads nothing but the host.
func Remove(ctx context.Context, s *lifecycle.Session) error {
	ledger, err := readLedger(ctx, s)
	if err != nil {
		return err
	}
	return ledger.discard(ctx, slices.Clone(ledger.Generated))
}

func (l *ledger) discard(ctx context.Context, volumes []generatedVolume) error {
	if len(volumes) == 0 {
		return nil
	}
	domains, err := inventory.Domains(ctx, l.session.Conn, l.session.SinceWoken())
	if err != nil {
		return err
	}
	for _, volume := range volumes {
		users := usersOf(volume, domains)
		switch {
		case slices.Contains(users, l.session.Name):
			continue
		case len(users) > 0:
			l.leave(volume, "these domains use it: "+lifecycle.List(users))
		default:
			if err := l.deleteUnlessUsedElsewhere(ctx, volume); err != nil {
				return err
			}
		}
		l.forget(volume)
	}
	return l.save(ctx)
}

// deleteUnlessUsedElsewhere keeps the volume of a machine that was moved to another host of a shared pool.
func (l *ledger) deleteUnlessUsedElsewhere(ctx context.Context, volume generatedVolume) error {
	s := l.session
	users, err := storage.For(s.Host, s.Owner, s).UsersElsewhere(ctx, volume.id())
	switch names := users.Named(storage.User.Any); {
	case err != nil:
		return err
	case names != "":
		l.leave(volume, "it is in use by "+names)
		return nil
	case len(users.Unknown) == 0:
		return l.delete(ctx, volume)
	case s.Deleting():
		return lifecycle.InUse("the generated volume %s may be in use: %s; it waits until that is known", volume.id(), lifecycle.List(users.Unknown))
	default:
		// Another host's trouble must not hold up a machine that stays.
		l.leave(volume, "it may be in use ("+lifecycle.List(users.Unknown)+")")
		return nil
	}
}

func (l *ledger) delete(ctx context.Context, volume generatedVolume) error {
	s := l.session
	// libvirt reports success for a file that is not there, as under a mount point.
	_, err := s.Conn.Volume(ctx, volume.id())
	if hypervisor.IsVolumeGone(err) {
		if err := checkMounted(ctx, s, volume.Pool); err != nil {
			return fmt.Errorf("the generated volume %s cannot be removed yet: %w", volume.id(), err)
		}
	}
	switch err = s.Conn.DeleteVolume(ctx, volume.id()); {
	case hypervisor.IsNotFound(err):
		l.leave(volume, fmt.Sprintf("pool %q is gone", volume.Pool))
		return nil
	case hypervisor.IsPoolDown(err):
		s.WakeOnObject(hypervisor.KindPool, volume.Pool)
		return lifecycle.Waiting("the generated volume %s cannot be removed yet (%v); start pool %q", volume.id(), err, volume.Pool)
	}
	return nfs.ExplainDelete(ctx, s.Conn, volume.id(), err)
}

func (l *ledger) leave(volume generatedVolume, because string) {
	l.session.Warn("GeneratedVolumeLeft", fmt.Sprintf("%s stays on the host, as %s; it may hold secrets, so remove it when it is no longer needed", volume.Path, because))
}

func usersOf(volume generatedVolume, domains []*inventory.Domain) []string {
	var users []string
	for _, domain := range domains {
		if slices.ContainsFunc(domain.Sources, func(source inventory.Source) bool { return source.Path == volume.Path }) {
			users = append(users, domain.Name)
		}
	}
	return users
}
