package xmlpatch

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/beevik/etree"
)

var (
	xmlName = regexp.MustCompile(`^([A-Za-z_][\w.-]*:)?[A-Za-z_][\w.-]*$`)

	// stepSyntax is stricter than etree, which takes a filter such as [@type=disk] for a name and silently matches nothing.
	stepSyntax = regexp.MustCompile(`^(\*|\.\.?|[\w:.-]+)(\[(-?[1-9]\d*|(@?[A-Za-z_][\w:.-]*|[a-z-]+\(\))(='[^']*'|="[^"]*")?)\])*$`)
)

// path is a parsed patch path: steps that select elements, then perhaps an attribute of theirs.
type path struct {
	steps     []step
	attribute string
}

// step is the part between two slashes. Its text is empty in //, where it selects an element and all below it.
type step struct {
	text     string
	compiled etree.Path
	// unfiltered is the step without its filters, of which it has at most this many.
	unfiltered etree.Path
	filters    int
}

func parsePath(text string) (path, error) {
	if !strings.HasPrefix(text, "/") || strings.HasSuffix(text, "/") {
		return path{}, errors.New("write the path from the root element and without a final slash, such as /domain/devices")
	}
	var parsed path
	parts := splitSteps(text[1:])
	if name, isAttribute := strings.CutPrefix(parts[len(parts)-1], "@"); isAttribute {
		if !xmlName.MatchString(name) || len(parts) == 1 {
			return path{}, fmt.Errorf("cannot read @%s; end the path in an element and its attribute, such as /target/@bus", name)
		}
		parsed.attribute, parts = name, parts[:len(parts)-1]
	}
	for _, part := range parts {
		relative := "./" + part
		compiled, err := etree.CompilePath(relative)
		if err != nil || (part != "" && !stepSyntax.MatchString(part)) {
			return path{}, fmt.Errorf("cannot read the step %q; write a name or *, then filters such as [@type='file'], [serial='a'], [driver] or [2]", part)
		}
		name, _, _ := strings.Cut(relative, "[")
		parsed.steps = append(parsed.steps, step{text: part, compiled: compiled, unfiltered: etree.MustCompilePath(name), filters: strings.Count(part, "[")})
	}
	return parsed, nil
}

// splitSteps splits at the slashes that are outside quotes.
func splitSteps(text string) []string {
	var parts []string
	var quote rune
	start := 0
	for i, r := range text {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
		case r == '\'' || r == '"':
			quote = r
		case r == '/':
			parts = append(parts, text[start:i])
			start = i + 1
		}
	}
	return append(parts, text[start:])
}

// follow takes one step at a time and drops repeats after each. Given a whole path, etree needs exponential time for /*/../*/.. and the like.
// It gives nothing once the budget is spent.
func (b *budget) follow(from *etree.Element, steps []step) []*etree.Element {
	current := []*etree.Element{from}
	for _, s := range steps {
		var next []*etree.Element
		seen := map[*etree.Element]bool{}
		for _, element := range current {
			if b.work += workOfStep(s, element); b.check() != nil {
				return nil
			}
			for _, match := range element.FindElementsPath(s.compiled) {
				b.work += visitWork
				if !seen[match] {
					seen[match] = true
					next = append(next, match)
				}
			}
		}
		current = next
	}
	return current
}
