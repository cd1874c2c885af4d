package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Dial connects to an address from the host, where its guests can be reached.
func (h *Host) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return h.Machine.Dial(ctx, network, address)
}

// Page waits until the small guest at ip serves a file of its /www, and returns it, trimmed. It has
// boot-id, user-data and ignition always, and meta-data, network-config, vendor-data and combustion if it was given them.
func (h *Host) Page(ip, name string) (page string) {
	h.t.Helper()
	Eventually(h.t, func() (err error) {
		page, err = h.TryPage(ip, name)
		return err
	})
	return page
}

// TryPage asks for a page once.
func (h *Host) TryPage(ip, name string) (string, error) {
	if net.ParseIP(ip) == nil {
		return "", fmt.Errorf("%q is not a guest's address", ip)
	}
	web := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: h.Dial, DisableKeepAlives: true}}
	page, err := fetch(background(h.t), web, "http://"+net.JoinHostPort(ip, "80")+"/"+name)
	return strings.TrimSpace(page), err
}

func fetch(ctx context.Context, web *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := web.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("get %s: %s", url, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

type agentArguments struct {
	Path    string   `json:"path,omitempty"`
	Args    []string `json:"arg,omitempty"`
	Capture bool     `json:"capture-output,omitempty"`
	PID     int      `json:"pid,omitempty"`
}

type agentAnswer struct {
	PID      int    `json:"pid"`
	Exited   bool   `json:"exited"`
	ExitCode int    `json:"exitcode"`
	Stdout   []byte `json:"out-data"`
	Stderr   []byte `json:"err-data"`
}

// askAgent repeats a command until the domain's agent answers it.
func (h *Host) askAgent(domain, command string, arguments agentArguments) agentAnswer {
	h.t.Helper()
	request, err := json.Marshal(struct {
		Execute   string         `json:"execute"`
		Arguments agentArguments `json:"arguments"`
	}{command, arguments})
	Must(h.t, err)
	var reply struct {
		Return agentAnswer `json:"return"`
	}
	Eventually(h.t, func() error {
		out, err := h.TryVirsh("qemu-agent-command", "--timeout", "60", domain, string(request))
		if err != nil {
			return err
		}
		return json.Unmarshal([]byte(out), &reply)
	})
	return reply.Return
}

// InGuest waits for a domain's agent, has it run shell commands, and returns their output, trimmed.
// Whatever they leave running must have its output redirected.
func (h *Host) InGuest(domain, commands string) string {
	h.t.Helper()
	started := h.askAgent(domain, "guest-exec", agentArguments{Path: "/bin/sh", Args: []string{"-c", commands}, Capture: true})
	var result agentAnswer
	Eventually(h.t, func() error {
		if result = h.askAgent(domain, "guest-exec-status", agentArguments{PID: started.PID}); !result.Exited {
			return errors.New("still running in the guest: " + commands)
		}
		return nil
	})
	if result.ExitCode != 0 {
		h.t.Fatalf("in %s, %q ended with status %d: %s%s", domain, commands, result.ExitCode, result.Stdout, result.Stderr)
	}
	return strings.TrimSpace(string(result.Stdout))
}

// WantReach waits until a guest gets a page from exactly those of the targets, each "address:port", that are marked true.
func (h *Host) WantReach(domain string, targets map[string]bool) {
	h.t.Helper()
	script := ""
	for target := range targets {
		script += fmt.Sprintf("{ timeout 3 wget -qO /dev/null 'http://%s/' && echo '%[1]s'; } 2>/dev/null & ", target)
	}
	Eventually(h.t, func() (err error) {
		reached := strings.Fields(h.InGuest(domain, script+"wait"))
		for target, open := range targets {
			if slices.Contains(reached, target) != open {
				err = errors.Join(err, fmt.Errorf("%s reaches %s: %t", domain, target, !open))
			}
		}
		return err
	})
}
