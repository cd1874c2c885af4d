package hypervisor

import (
	"fmt"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// A driver is a part of libvirt that may be a daemon of its own: virtqemud, virtnetworkd and so on.
//
// The daemon that we reach connects to each of the others once for each link. When one of them restarts, the link stays open,
// gets no more of that driver's events, and answers all its calls with an error. Only a new connection cures that.
type driver struct {
	// name is in the name of each of the driver's calls.
	name string
	// probe is a cheap call that takes the lock of no object.
	probe func(*libvirt.Libvirt) error
}

// absentName is a name that libvirt gives to no object.
const absentName = "/"

var (
	networkDriver = &driver{"Network", func(l *libvirt.Libvirt) error {
		_, err := l.NetworkLookupByName(absentName)
		return err
	}}
	storageDriver = &driver{"Storage", func(l *libvirt.Libvirt) error {
		_, err := l.StoragePoolLookupByName(absentName)
		return err
	}}
	secretDriver = &driver{"Secret", func(l *libvirt.Libvirt) error {
		_, err := l.SecretGetXMLDesc(libvirt.Secret{}, 0)
		return err
	}}
	filterDriver = &driver{"Nwfilter", func(l *libvirt.Libvirt) error {
		_, err := l.NwfilterLookupByName(absentName)
		return err
	}}
	domainDriver = &driver{"Domain", func(l *libvirt.Libvirt) error {
		_, err := l.DomainLookupByName(absentName)
		return err
	}}

	drivers = []*driver{networkDriver, storageDriver, secretDriver, filterDriver, domainDriver}
)

func driverOf(call string) *driver {
	for _, d := range drivers {
		if strings.Contains(call, d.name) {
			return d
		}
	}
	return domainDriver
}

// mayBeDriverDown says whether an error has a code with which libvirt reports a daemon that it cannot reach. Much else has them too.
func mayBeDriverDown(err error) bool {
	return hasCode(err, libvirt.ErrInternalError, libvirt.ErrSystemError)
}

// isDown asks the driver. It waits for as long as the answer takes.
func (d *driver) isDown(l *link) bool {
	return mayBeDriverDown(d.probe(l.rpc))
}

// isDownWithin is isDown with a deadline. A driver that is slow to answer is not down.
func (d *driver) isDownWithin(l *link, timeout time.Duration) (down bool) {
	answer := make(chan bool, 1)
	go func() { answer <- d.isDown(l) }()
	select {
	case down = <-answer:
	case <-time.After(timeout):
	}
	return down
}

// findDownDrivers notes the drivers that cannot be reached on connecting. A host may run without some, and still have domains.
func (c *Conn) findDownDrivers() {
	c.down = map[*driver]bool{}
	for _, d := range drivers {
		c.down[d] = d.isDownWithin(c.reader, c.timeout/10)
	}
}

// lostDriver says whether the driver of a call that failed has been lost since connecting, and then ends the connection.
// A dedicated connection serves one piece of work, and is not asked.
func (c *Conn) lostDriver(l *link, call string) bool {
	if c.timeout == 0 {
		return false
	}
	if d := driverOf(call); !c.down[d] && d.isDownWithin(l, heartbeatInterval) {
		c.close(d.restarted())
	}
	return c.life.Err() != nil
}

// watchDriver ends the connection when a driver goes or comes, so that the next one gets its events.
// It has one probe in flight at most, and no deadline: a driver that hangs does not make the host unreachable.
func (c *Conn) watchDriver(d *driver, interval time.Duration) {
	for {
		select {
		case <-c.life.Done():
			return
		case <-time.After(interval):
		}
		if d.isDown(c.reader) != c.down[d] {
			c.close(d.restarted())
		}
	}
}

func (d *driver) restarted() error {
	return fmt.Errorf("libvirt's %s daemon has stopped or started, so the connection is being made anew", strings.ToLower(d.name))
}
