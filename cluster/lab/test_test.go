package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRacesAndPanicsInTheProductsLogsFailTheRun(t *testing.T) {
	const quiet = `{"level":"info","msg":"Starting workers"}` + "\n"
	for name, c := range map[string]struct {
		file, log string
		fails     bool
	}{
		"a quiet log":             {"provider.log", quiet, false},
		"a message about a guest": {"provider.log", `{"msg":"the guest had a kernel panic: no init"}`, false},
		"a data race":             {"provider.log", quiet + "==================\nWARNING: DATA RACE\nWrite at 0x00c0\n", true},
		"a crash":                 {"provider.log", quiet + "panic: runtime error: index out of range\n" + quiet, true},
		"a fatal error":           {"provider.log", quiet + "fatal error: concurrent map writes\n", true},
		"a recovered panic":       {"provider.log", `{"level":"error","msg":"Observed a panic","panic":"nil map"}`, true},
		"a test's own provider":   {"second-provider.log", "panic: nil map\n", true},
		"the function":            {"function.log", "panic: nil map\n", true},
		"another program":         {"etcd.log", "panic: nil map\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			logs := t.TempDir()
			if err := os.WriteFile(filepath.Join(logs, c.file), []byte(c.log), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := checkLogs(logs); (err != nil) != c.fails {
				t.Errorf("checkLogs gave %v, want a failure: %t", err, c.fails)
			}
		})
	}
}
