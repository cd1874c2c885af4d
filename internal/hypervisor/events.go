package hypervisor

import (
	"encoding/binary"

	"github.com/digitalocean/go-libvirt"
)

// The kinds of thing that an Event is about. Those of libvirt's objects are spelt as the API's kinds.
const (
	KindDomain  = "Domain"
	KindNetwork = "Network"
	KindPool    = "Pool"
	// KindVolume has no events in libvirt.
	KindVolume = "Volume"
	// KindConnection is a config's connection, made or lost.
	KindConnection = "Connection"
)

// Event says that something changed. What it is now must be read from the host.
type Event struct {
	// Host is the Key of the connection. It is empty for KindConnection.
	Host   string
	Config string
	Kind   string
	Name   string

	// Ending is how a domain's run ended. A start or a new definition has EndingUnseen, and any other event has zero.
	Ending Ending
}

// Numbers of libvirt's remote protocol, which go-libvirt keeps to itself.
const (
	remoteProgram         = 0x20008086
	messageTypeEvent      = 2
	procedureNetworkEvent = 315
	procedureDomainEvent  = 318
	procedurePoolEvent    = 370
)

var domainEvents = []libvirt.DomainEventID{
	libvirt.DomainEventIDLifecycle,
	libvirt.DomainEventIDReboot,
	libvirt.DomainEventIDAgentLifecycle,
	libvirt.DomainEventIDDeviceAdded,
	libvirt.DomainEventIDDeviceRemoved,
	libvirt.DomainEventIDDeviceRemovalFailed,
	libvirt.DomainEventIDTrayChange,
	libvirt.DomainEventIDBalloonChange,
	libvirt.DomainEventIDBlockJob2,
	libvirt.DomainEventIDMetadataChange,
	libvirt.DomainEventIDTunable,
}

// subscribe asks for events on a link, which must carry no other call. libvirtd can crash when a client with subscriptions leaves
// while a call of it is in flight, as after a stall: two of its threads then free them. So each call here also gets its full time.
func (c *Conn) subscribe(events *link) error {
	register := func(name string, fn func(*libvirt.Libvirt) (int32, error)) error {
		c.target.meter.countCall(name, false)
		_, err := call(c.life, c, events, name, fn)
		return err
	}
	for _, id := range domainEvents {
		if err := register("ConnectDomainEventCallbackRegisterAny", func(l *libvirt.Libvirt) (int32, error) {
			return l.ConnectDomainEventCallbackRegisterAny(int32(id), nil)
		}); err != nil {
			return err
		}
	}
	// A host may run without the network or the storage driver, and still have domains.
	if err := register("ConnectNetworkEventRegisterAny", func(l *libvirt.Libvirt) (int32, error) {
		return l.ConnectNetworkEventRegisterAny(int32(libvirt.NetworkEventIDLifecycle), nil)
	}); IsUnreachable(err) {
		return err
	}
	if err := register("ConnectStoragePoolEventRegisterAny", func(l *libvirt.Libvirt) (int32, error) {
		return l.ConnectStoragePoolEventRegisterAny(int32(libvirt.StoragePoolEventIDLifecycle), nil)
	}); IsUnreachable(err) {
		return err
	}
	return nil
}

func word(frame []byte, index int) uint32 {
	return binary.BigEndian.Uint32(frame[4*index:])
}

// The words of a frame. Every event's body starts with a callback ID and its object's name.
const (
	wordProgram    = 1
	wordProcedure  = 3
	wordType       = 4
	wordNameLength = 8
	nameOffset     = 4 * (wordNameLength + 1)
)

func isEvent(header []byte) bool {
	return word(header, wordProgram) == remoteProgram && word(header, wordType) == messageTypeEvent
}

func decodeEvent(frame []byte) (Event, bool) {
	if len(frame) < nameOffset || int64(word(frame, wordNameLength)) > int64(len(frame)-nameOffset) {
		return Event{}, false
	}
	event := Event{Kind: KindDomain, Name: string(frame[nameOffset:][:word(frame, wordNameLength)])}
	switch word(frame, wordProcedure) {
	case procedureDomainEvent:
		event.Ending = endingOf(frame[nameOffset+len(event.Name):])
	case procedureNetworkEvent:
		event.Kind = KindNetwork
	case procedurePoolEvent:
		event.Kind = KindPool
		return event, !isConsolePool(event.Name)
	}
	return event, true
}
