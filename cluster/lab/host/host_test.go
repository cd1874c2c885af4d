package host

import (
	"strings"
	"testing"
)

func TestOptionsThatCannotWorkAreRefusedByName(t *testing.T) {
	for _, c := range []struct {
		options Options
		// want is part of the error, or empty for none.
		want string
	}{
		{Options{Stock: true}, ""},
		{Options{Debian: 13, Ceph: true, LAN: true, Shared: true, TLS: true}, ""},
		{Options{Stock: true, LAN: true}, "--stock takes no other option"},
		{Options{Stock: true, Conf: []string{"max_workers = 1"}}, "--stock takes no other option"},
		{Options{Debian: 12}, "use --debian 13"},
		{Options{Debian: 13, Session: true}, "--session"},
		{Options{Ceph: true}, "--ceph needs --debian 13"},
	} {
		if err := c.options.check(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.options, err, c.want)
		}
	}
}
