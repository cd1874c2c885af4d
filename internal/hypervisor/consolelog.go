package hypervisor

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/digitalocean/go-libvirt"
)

// consolePoolPrefix is a stored format.
const consolePoolPrefix = "provider-libvirt-console-"

// ConsolePool names the pool that holds the console log of the domain with that UUID.
func ConsolePool(uuid string) string {
	return consolePoolPrefix + uuid
}

// isConsolePool is true for the pools that no list and no event shows. A guest writes their files,
// so it could make one look like an overlay of somebody's disk.
func isConsolePool(name string) bool {
	return strings.HasPrefix(name, consolePoolPrefix)
}

// RemovePoolFolder removes the folder of a stopped dir pool, if it is empty.
func (c *Conn) RemovePoolFolder(ctx context.Context, pool *Pool) error {
	return mutatePool(ctx, c, pool.Name, "StoragePoolDelete", func(l *libvirt.Libvirt) error { return l.StoragePoolDelete(pool.handle, 0) })
}

// homeInCommand finds HOME in a command line. libvirt quotes a value that has special characters.
var homeInCommand = regexp.MustCompile(`(?:^|\s)HOME=(?:'(/[^']*)'|(/\S*))\s`)

// SessionHome gives the home folder of a session daemon's user. No call asks for that,
// but libvirt passes it on to QEMU, and shows the command line that it would use for a domain.
func (c *Conn) SessionHome(ctx context.Context) (string, error) {
	const blank = `<domain type='qemu'><name>blank</name><memory>4096</memory><os><type>hvm</type></os></domain>`
	command, err := read(ctx, c, "ConnectDomainXMLToNative", func(l *libvirt.Libvirt) (string, error) {
		return l.ConnectDomainXMLToNative("qemu-argv", blank, 0)
	})
	if err != nil {
		return "", err
	}
	found := homeInCommand.FindStringSubmatch(command)
	if found == nil {
		return "", errors.New("the session daemon runs without HOME; set that in its environment")
	}
	return found[1] + found[2], nil
}
