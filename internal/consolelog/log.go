package consolelog

import (
	"path"
	"strings"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
	"github.com/providerlibvirt/provider-libvirt/internal/hypervisor"
	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

// The names of a log's files. virtlogd adds a number when it rotates one, and by default keeps three such.
const (
	currentFile  = "serial.log"
	previousFile = currentFile + ".0"
)

var files = []string{currentFile, previousFile, currentFile + ".1", currentFile + ".2"}

// Log is the path of a domain's console log on its host. It is empty for none. It is a stored format.
type Log string

func logIn(root, uuid string) Log {
	return Log(path.Join(root, "libvirt/consoles", uuid, currentFile))
}

// Of finds the log in a domain's XML, which may be nil. A file that the provider did not choose for this domain is none.
func Of(domain *etree.Element) Log {
	for _, serial := range domainxml.Devices(domain, "serial") {
		if file := drift.Value(serial, "log/@file"); strings.HasSuffix(file, string(logIn("/", drift.Value(domain, "uuid")))) {
			return Log(file)
		}
	}
	return ""
}

func (l Log) folder() string {
	return path.Dir(string(l))
}

func (l Log) pool() string {
	return hypervisor.ConsolePool(path.Base(l.folder()))
}

func (l Log) volume(file string) hypervisor.VolumeID {
	return hypervisor.VolumeID{Pool: l.pool(), Name: file}
}
