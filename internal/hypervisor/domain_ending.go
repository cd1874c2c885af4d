package hypervisor

import "github.com/digitalocean/go-libvirt"

// Ending is how a domain's last run ended, as an event told. Nothing else can tell once the domain is undefined.
type Ending int

// The endings of a run.
const (
	// EndingUnseen means that the run has not ended, or did so before this connection was made.
	EndingUnseen Ending = iota + 1
	// EndedHere means that the guest shut down, crashed, or was saved or destroyed.
	EndedHere
	// EndedByMigration means that the guest went on running on another host.
	EndedByMigration
)

// maxEndings bounds the names remembered on a host whose domains come and go.
const maxEndings = 10_000

// Ending says how the last run of the named domain ended.
func (c *Conn) Ending(name string) Ending {
	if ending, seen := c.endings.Get(name); seen {
		return ending
	}
	return EndingUnseen
}

// noteEnding must see an event before anyone is woken by it.
func (c *Conn) noteEnding(event Event) {
	if event.Ending != 0 {
		c.endings.Add(event.Name, event.Ending)
	}
}

// endingOf reads what follows the domain's name in a lifecycle event. Its last two words are the event's type and detail.
func endingOf(rest []byte) Ending {
	const twoWords = 8
	if len(rest) < twoWords {
		return 0
	}
	last := rest[len(rest)-twoWords:]
	switch kind, detail := libvirt.DomainEventType(word(last, 0)), word(last, 1); {
	case kind == libvirt.DomainEventStopped && detail == uint32(libvirt.DomainEventStoppedMigrated):
		return EndedByMigration
	// A migration to this host that fails ends so too, and its guest runs on where it was.
	case kind == libvirt.DomainEventStopped && detail != uint32(libvirt.DomainEventStoppedFailed):
		return EndedHere
	case kind == libvirt.DomainEventStarted, kind == libvirt.DomainEventDefined && detail == uint32(libvirt.DomainEventDefinedAdded):
		return EndingUnseen
	default:
		return 0
	}
}
