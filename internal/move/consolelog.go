package move

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
)

// checkConsoleLog demands the same path on both hosts. That of a session daemon is in its user's home.
func (p *Plan) checkConsoleLog(ctx context.Context) error {
	if p.record.ConsoleLog == "" {
		return nil
	}
	there, err := p.To.Consoles.Place(ctx, p.record.UUID)
	if err == nil && there != p.record.ConsoleLog {
		p.Refusals.add("keeps console logs in another folder (remove consoleLog, and restart the guest)")
	}
	return err
}

// copyConsoleLog gives the destination the log's folder, without which the guest does not start there, and the log's end.
func (a *attempt) copyConsoleLog(ctx context.Context) error {
	if a.record.ConsoleLog == "" {
		return nil
	}
	return a.To.Consoles.Fetch(ctx, a.record.ConsoleLog, a.From.Consoles)
}

// removeConsoleLog leaves a log that libvirt refuses to remove, so that nothing a guest prints can keep a move from ending.
func (s *settlement) removeConsoleLog(ctx context.Context, host side) error {
	if s.ConsoleLog == "" {
		return nil
	}
	if err := host.Consoles.Remove(ctx, s.ConsoleLog); !hypervisor.IsRefused(err) {
		return err
	}
	return nil
}
