package domain

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/providerlibvirt/provider-libvirt/internal/consolelog"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// This file keeps a machine's console log. The record names the log for as long as the host may have its files.

// publishConsoleLog follows every Observe, whatever that found: the log matters most for a machine that is not Ready.
func (e *external) publishConsoleLog(ctx context.Context) {
	if e.Deleting() || e.spec.ConsoleLog == nil && e.cr.Status.ConsoleLogSecret == "" {
		return
	}
	e.memo.logRemoved = false
	var reading consolelog.Reading
	if e.spec.ConsoleLog != nil && e.standing == lifecycle.Ours && e.machine != nil && e.state.ConsoleLog != "" {
		reading = e.Consoles.Follow(e.state.ConsoleLog, consolelog.Guest{
			Name: e.Name, Active: e.machine.active(), Wake: e.Waiter().Wake, Interest: 2*e.Options.Poll + time.Minute,
		})
	}
	if reading.Err != nil {
		e.Warn("ConsoleLogNotRead", fmt.Sprintf("the Secret may be out of date, since %s cannot be read: %v", e.state.ConsoleLog, reading.Err))
	}
	if state := e.PublishConsoleLog(ctx, e.cr, reading); state != nil {
		e.SetReady(state)
	}
}

// resolveConsoleLog finds the log that the machine is to have. One that the spec has given up stays until no guest can write to it.
func (e *external) resolveConsoleLog(ctx context.Context, in *inputs) (err error) {
	if m := e.machine; m != nil {
		in.consoleLog = m.consoleLog
	}
	switch {
	case e.spec.ConsoleLog != nil && e.standing == lifecycle.ReadOnly:
		return notready.Invalid("consoleLog: domain %q is only observed, so its console is not this Domain's to read; remove the field, or adopt the domain", e.Name)
	case e.spec.ConsoleLog != nil:
		if in.consoleLog = cmp.Or(e.state.ConsoleLog, in.consoleLog); in.consoleLog == "" {
			in.consoleLog, err = e.Consoles.Place(ctx, e.uuid())
		}
		in.render.ConsoleLog = string(in.consoleLog)
	case in.consoleLog == "" && e.state.ConsoleLog != "":
		var saved bool
		if saved, err = e.Conn.HasManagedSave(ctx, e.Name); saved {
			in.consoleLog = e.state.ConsoleLog
		}
	}
	return err
}

// changeConsoleLog comes before the record is written. It removes a log that the record is to drop, and clears the place of a new one.
func (e *external) changeConsoleLog(ctx context.Context) error {
	switch next := e.inputs.consoleLog; {
	case next == e.state.ConsoleLog:
		return nil
	case next == "":
		return e.removeConsoleLog(ctx)
	case e.machine == nil && e.cr.Status.AtProvider.UUID != "":
		// It was undefined by hand, and the log is its own.
		return nil
	case e.machine == nil:
		// A domain of another name may have this UUID, and so this log. libvirt then refuses the definition.
		if _, err := e.Conn.DomainByUUID(ctx, e.uuid()); !hypervisor.IsNotFound(err) {
			return err
		}
	case e.machine.consoleLog == next:
		return nil
	}
	return e.despiteRefusal(e.Consoles.Clear(ctx, e.inputs.consoleLog), "ConsoleLogNotRemoved")
}

// ensureConsoleLog follows a definition. It also comes before a start, in case somebody has cleaned up the host's logs.
func (e *external) ensureConsoleLog(ctx context.Context) error {
	if e.inputs.consoleLog == "" {
		return nil
	}
	return e.despiteRefusal(e.Consoles.Ensure(ctx, e.inputs.consoleLog), "ConsoleLogNotRead")
}

func (e *external) removeConsoleLog(ctx context.Context) error {
	return e.despiteRefusal(e.Consoles.Remove(ctx, e.state.ConsoleLog), "ConsoleLogNotRemoved")
}

// deleteConsoleLog is a step of the Domain's deletion, once its guest is off.
func (e *external) deleteConsoleLog(ctx context.Context) (err error) {
	if e.state.ConsoleLog != "" {
		err = e.removeConsoleLog(ctx)
		e.memo.logRemoved = err == nil
	}
	return err
}

// despiteRefusal turns libvirt's refusal into a warning, so that nothing a guest prints can keep it from being started or deleted.
func (e *external) despiteRefusal(err error, reason string) error {
	if hypervisor.IsRefused(err) {
		e.Warn(reason, err.Error())
		return nil
	}
	return err
}

// findOrphanedLog finds the log of a domain that was undefined by hand, and lost its record with that.
func (e *external) findOrphanedLog(ctx context.Context) (err error) {
	if e.cr.Status.AtProvider.UUID == "" || e.spec.ConsoleLog == nil || e.memo.logRemoved {
		return nil
	}
	// Somebody else's domain may have the UUID now.
	if _, err := e.Conn.DomainByUUID(ctx, e.uuid()); !hypervisor.IsNotFound(err) {
		return err
	}
	e.state.ConsoleLog, err = e.Consoles.Place(ctx, e.uuid())
	return err
}
