// Command function is the composition function behind VirtualMachine and Instance.
package main

import (
	"log/slog"
	"os"

	"github.com/alecthomas/kong"
	sdk "github.com/crossplane/function-sdk-go"

	"github.com/providerlibvirt/provider-libvirt/internal/function"
	"github.com/providerlibvirt/provider-libvirt/internal/version"
)

type cli struct {
	Version kong.VersionFlag `help:"Print the version and exit."`

	Debug              bool   `short:"d" help:"Log each call."`
	Address            string `default:":9443" help:"Address at which Crossplane calls the function."`
	TLSCertsDir        string `env:"TLS_SERVER_CERTS_DIR" help:"Folder with the server's tls.crt and tls.key, and the ca.crt that signed Crossplane's certificate."`
	Insecure           bool   `help:"Serve without TLS, as crossplane render needs."`
	MetricsBindAddress string `default:":8080" help:"Address of /metrics, or 0 for none."`
}

func (c *cli) Run() error {
	level := slog.LevelInfo
	if c.Debug {
		level = slog.LevelDebug
	}
	metrics := c.MetricsBindAddress
	if metrics == "0" {
		metrics = ""
	}
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	return sdk.Serve(&function.Function{Log: log},
		sdk.Listen("tcp", c.Address),
		sdk.MTLSCertificates(c.TLSCertsDir),
		sdk.Insecure(c.Insecure),
		sdk.WithMetricsServer(metrics),
	)
}

func main() {
	command := kong.Parse(&cli{},
		kong.Name("function"),
		kong.Description("The composition function behind VirtualMachine and Instance."),
		kong.Vars{"version": version.String()},
	)
	command.FatalIfErrorf(command.Run())
}
