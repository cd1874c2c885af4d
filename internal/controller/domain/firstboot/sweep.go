package firstboot

import (
	"context"
	"fmt"
	"slices"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/storage"
)

// findFormer gives the ledger's volumes that are no longer wanted, but for those that must wait.
func (p *Plan) findFormer(ctx context.Context) ([]storage.GeneratedVolume, error) {
	s := p.session
	var former []storage.GeneratedVolume
	for _, volume := range p.ledger.Volumes {
		if slices.ContainsFunc(p.files, func(file *storage.GeneratedFile) bool { return file.Is(volume) }) {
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
func unnamed(volumes []storage.GeneratedVolume, xmls []string) []storage.GeneratedVolume {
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
	return slices.DeleteFunc(slices.Clone(volumes), func(volume storage.GeneratedVolume) bool { return named[volume.Path] })
}

// Sweep removes the volumes that are no longer wanted and that neither the persistent nor the live XML names.
func (p *Plan) Sweep(ctx context.Context, xmls ...string) error {
	return discard(ctx, p.session, p.ledger, unnamed(p.former, xmls))
}

// Remains says whether a deleting resource has generated volumes left, which it can have without a domain.
func Remains(ctx context.Context, s *lifecycle.Session) (bool, error) {
	ledger, err := s.Volumes().Ledger(ctx, s.Name)
	return len(ledger.Volumes) > 0 && !ledger.Inherited, err
}

// Remove removes the generated volumes of a domain that has been undefined. It reads nothing but the host.
func Remove(ctx context.Context, s *lifecycle.Session) error {
	ledger, err := s.Volumes().Ledger(ctx, s.Name)
	if err != nil {
		return err
	}
	return discard(ctx, s, ledger, slices.Clone(ledger.Volumes))
}

// discard waits for another host only in a deletion, since that host's trouble must not hold up a machine that stays.
func discard(ctx context.Context, s *lifecycle.Session, ledger *storage.Ledger, volumes []storage.GeneratedVolume) error {
	return ledger.Discard(ctx, volumes, s.Deleting(), func(volume storage.GeneratedVolume, because string) {
		s.Warn("GeneratedVolumeLeft", fmt.Sprintf("%s stays on the host, as %s; it may hold secrets, so remove it when it is no longer needed", volume.Path, because))
	})
}
