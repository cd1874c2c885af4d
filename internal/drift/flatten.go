package drift

import (
	"strconv"

	"github.com/beevik/etree"
)

// Flatten lists every element and attribute of a document by its path, for comparing two documents part by part.
// Siblings without a key are numbered from the second on. Every value starts with "=", so none is empty.
func (s Schema) Flatten(root *etree.Element) map[Path]string {
	values := map[Path]string{}
	s.flatten(rootPlace(root), root, values)
	return values
}

func (s Schema) flatten(at place, e *etree.Element, values map[Path]string) {
	values[at.path] = "=" + text(e)
	for _, a := range e.Attr {
		if !declaresNamespace(a) {
			values[at.path.Attribute(a.FullKey())] = "=" + a.Value
		}
	}
	seen := map[Path]int{}
	for _, child := range e.ChildElements() {
		tag := child.FullTag()
		next := at.child(tag, s.rule(at.rule, tag), child)
		seen[next.path]++
		if n := seen[next.path]; n > 1 {
			next.path = next.path.Keyed(strconv.Itoa(n))
		}
		s.flatten(next, child, values)
	}
}
