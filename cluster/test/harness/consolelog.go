package harness

import (
	"fmt"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// LogConsole has a Domain's console logged to the Secret NAME-console.
func LogConsole(domain *v1alpha1.Domain) {
	domain.Spec.ForProvider.ConsoleLog = &v1alpha1.ConsoleLog{SecretName: domain.Name + "-console"}
}

// WaitConsoleLog waits until a Domain's console log holds the phrases, and returns it.
func (e *Env) WaitConsoleLog(domain *v1alpha1.Domain, phrases ...string) (log string) {
	e.t.Helper()
	e.Eventually(func() error {
		values, err := e.TrySecret(domain.Spec.ForProvider.ConsoleLog.SecretName)
		if log = values[v1alpha1.ConsoleLogKey]; err != nil {
			return err
		}
		return Contains(log, phrases...)
	})
	return log
}

// PrintOnConsole has a running machine's first serial port print a line of plain text, whether or not its guest has booted.
func (h *Host) PrintOnConsole(domain, line string) {
	h.t.Helper()
	// The first serial port of a PC sends each byte that is written to this I/O port.
	var commands []string
	for _, char := range []byte(line + "\n") {
		commands = append(commands, fmt.Sprintf("qemu-monitor-command --hmp %s 'o /b 0x3f8 %d'", domain, char))
	}
	// The firmware may print at the same time, and tear the line.
	file := h.DomainXML(domain).Devices.Serials[0].Log.File
	Eventually(h.t, func() error {
		h.Virsh(strings.Join(commands, "; "))
		_, err := h.TryRun("grep", "-aqF", line, file)
		return err
	})
}
