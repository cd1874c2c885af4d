// Command source writes the definitions and Compositions in ../apis from the files beside it, so that
// VirtualMachine and Instance share one schema, and all kinds one pipeline.
package main

import (
	"embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"
)

//go:generate go run .

//go:embed *.in
var sources embed.FS

const (
	outputDir = "../apis"
	header    = "# Code generated from package/configuration/source by make generate. DO NOT EDIT.\n"
)

var (
	outputs = []string{"virtualmachine.yaml", "instance.yaml", "catalogue.yaml"}

	laterLine = regexp.MustCompile(`\n(.)`)
)

func main() {
	for _, output := range outputs {
		text, err := assemble(output)
		if err != nil {
			log.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(outputDir, output), []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// assemble returns the content of one output file. Sources use [[ ]], since YAML has braces of its own.
func assemble(output string) (string, error) {
	root := template.New(output).Delims("[[", "]]")
	include := func(name string, indent int) (string, error) {
		var text strings.Builder
		if err := root.ExecuteTemplate(&text, name, output); err != nil {
			return "", err
		}
		return laterLine.ReplaceAllString(strings.TrimSpace(text.String()), "\n"+strings.Repeat(" ", indent)+"$1"), nil
	}
	if _, err := root.Funcs(template.FuncMap{"include": include}).ParseFS(sources, "*"); err != nil {
		return "", fmt.Errorf("cannot parse the sources: %w", err)
	}
	text, err := include(output+".in", 0)
	return header + text + "\n", err
}
