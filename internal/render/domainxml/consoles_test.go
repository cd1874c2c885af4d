package domainxml_test

import (
	"testing"

	"github.com/providerlibvirt/provider-libvirt/internal/render/domainxml"
)

func TestTheFirstSerialConsoleIsLogged(t *testing.T) {
	for fields, want := range map[string]string{"": "0", "consoles: [{target: virtio}, {port: 2}]": "2", "consoles: [{port: 1}, {}]": "0"} {
		in := input(t, fields)
		in.ConsoleLog = "/log"
		same(t, xmlAt(render(t, in).XML, "devices/serial/log[@file='/log'][@append='on']/../target"), "<target port='"+want+"'/>")
	}
	in := input(t, "consoles: [{target: virtio}]")
	in.ConsoleLog = "/log"
	_, err := domainxml.Render(in)
	wantError(t, err, "consoleLog needs a serial console")
}
