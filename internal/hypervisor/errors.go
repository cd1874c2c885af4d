package hypervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/digitalocean/go-libvirt"
)

var (
	errClosed = errors.New("the connection was closed")
	errLost   = errors.New("the connection was lost; check that the host and its libvirt daemon are up")
)

// UnreachableError means that the host gave no answer, so nothing is known about what was asked.
type UnreachableError struct {
	Address string
	Err     error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("cannot reach libvirt at %s: %v", e.Address, e.Err)
}

func (e *UnreachableError) Unwrap() error {
	return e.Err
}

// IsUnreachable says whether the host gave no answer.
func IsUnreachable(err error) bool {
	_, ok := errors.AsType[*UnreachableError](err)
	return ok
}

// IsNotFound says whether libvirt itself answered that there is no such domain, network, pool, volume or secret.
func IsNotFound(err error) bool {
	return hasCode(err, libvirt.ErrNoDomain, libvirt.ErrNoNetwork, libvirt.ErrNoStoragePool, libvirt.ErrNoStorageVol, libvirt.ErrNoSecret)
}

// IsRefused says whether libvirt got the call and answered it with an error.
func IsRefused(err error) bool {
	_, ok := errors.AsType[libvirt.Error](err)
	return ok && !IsUnreachable(err)
}

// IsBadDefinition says whether libvirt refused XML for what it says, so that sending it again cannot help.
func IsBadDefinition(err error) bool {
	return hasCode(err, libvirt.ErrXMLError, libvirt.ErrXMLDetail, libvirt.ErrXMLInvalidSchema, libvirt.ErrConfigUnsupported, libvirt.ErrInvalidArg)
}

// IsWrongState says whether libvirt refused a call for the object's state, such as stopping what is stopped.
func IsWrongState(err error) bool {
	return hasCode(err, libvirt.ErrOperationInvalid)
}

// IgnoreNotFound drops the error of removing what is already gone.
func IgnoreNotFound(err error) error {
	if IsNotFound(err) {
		return nil
	}
	return err
}

func hasCode(err error, codes ...libvirt.ErrorNumber) bool {
	answer, ok := errors.AsType[libvirt.Error](err)
	return ok && !IsUnreachable(err) && slices.Contains(codes, libvirt.ErrorNumber(answer.Code))
}

func (c *Conn) unreachable(cause error) error {
	return &UnreachableError{Address: c.target.Address, Err: cause}
}

// classify tells libvirt's own answers from a connection that broke under the call.
func (c *Conn) classify(l *link, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case mayBeDriverDown(err) && c.lostDriver(l, name), !IsRefused(err) && c.life.Err() != nil:
		return c.unreachable(context.Cause(c.life))
	default:
		return fmt.Errorf("%s: %w", name, err)
	}
}
