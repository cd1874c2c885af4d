package drift

import (
	"slices"
	"strings"
)

// Path names an element or an attribute, with the keys of elements in brackets: /domain/devices/disk[vda]/driver/@cache.
// One without the leading slash is relative to some element. Records hold paths and digests of them, so the spelling is a stored format.
type Path string

// Child returns the path of a child element.
func (p Path) Child(name string) Path {
	return p + Path("/"+name)
}

// Keyed returns the path of the element with this key among its siblings.
func (p Path) Keyed(key string) Path {
	return p + Path("["+key+"]")
}

// Attribute returns the path of an attribute of the element.
func (p Path) Attribute(name string) Path {
	return p.Child("@" + name)
}

// Under reports whether the path is one of the ancestors or lies below one. An ancestor without a key covers every key.
func (p Path) Under(ancestors ...Path) bool {
	return slices.ContainsFunc(ancestors, func(ancestor Path) bool {
		rest, ok := strings.CutPrefix(string(p), string(ancestor))
		return ok && (rest == "" || rest[0] == '/' || rest[0] == '[')
	})
}

// Cut splits a path after its first steps. The rest is relative, and empty if there are no more steps.
func (p Path) Cut(steps int) (head, rest Path) {
	if at := p.separators(); steps <= len(at) {
		return p[:at[steps-1]], p[at[steps-1]+1:]
	}
	return p, ""
}

// Parent returns the path of the element that holds this element or attribute. It is empty for a single step.
func (p Path) Parent() Path {
	if at := p.separators(); len(at) > 0 {
		return p[:at[len(at)-1]]
	}
	return ""
}

// Last returns the name and the key of the last step. The name of an attribute starts with @.
func (p Path) Last() (name, key string) {
	name, key, _ = strings.Cut(strings.TrimPrefix(string(p[len(p.Parent()):]), "/"), "[")
	return name, strings.TrimSuffix(key, "]")
}

// separators returns the positions of the slashes between steps. A key, such as the name of a folder, may hold others.
func (p Path) separators() []int {
	var at []int
	inKey := false
	for i := 1; i < len(p); i++ {
		switch {
		case p[i] == '[':
			inKey = true
		case p[i] == '/' && (!inKey || p[i-1] == ']'):
			at, inKey = append(at, i), false
		}
	}
	return at
}
