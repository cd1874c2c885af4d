package xmlpatch

import (
	"fmt"

	"github.com/beevik/etree"
)

// The bounds on one list of patches. They are applied at every comparison, and each applies to every match,
// so a short list could otherwise double the XML again and again, or walk it for seconds.
const (
	maxAddedBytes = 1 << 20
	// maxAddedNodes counts elements and attributes.
	maxAddedNodes = 4096
	maxDepth      = 32
	// maxWork is in looks at one element or attribute. It is about a fifth of a second of CPU.
	maxWork = 4_000_000
	// visitWork is what it costs to take one step from an element, or to keep one match.
	visitWork = 16
)

var (
	errTooLarge = fmt.Errorf("the patches add more than %d bytes of XML; narrow the path", maxAddedBytes)
	errTooMany  = fmt.Errorf("the patches add more than %d elements and attributes; narrow the path", maxAddedNodes)
	errTooDeep  = fmt.Errorf("the patches nest elements more than %d deep; flatten them", maxDepth)
	errTooSlow  = fmt.Errorf("the paths look at more than %d elements and attributes in all; name the steps in place of // and *", maxWork)
)

// budget is what a list of patches has used.
type budget struct {
	bytes, nodes, work int
}

// check gives the bound that has been passed, if any.
func (b *budget) check() error {
	switch {
	case b.bytes > maxAddedBytes:
		return errTooLarge
	case b.nodes > maxAddedNodes:
		return errTooMany
	case b.work > maxWork:
		return errTooSlow
	default:
		return nil
	}
}

// countNodes counts the elements and attributes of a fragment.
func countNodes(elements []*etree.Element) (nodes int) {
	for _, element := range elements {
		nodes += 1 + len(element.Attr) + countNodes(element.ChildElements())
	}
	return nodes
}

// depthOf counts the levels of an element and what is below it.
func depthOf(element *etree.Element) (depth int) {
	for child := range element.ChildElementsSeq() {
		depth = max(depth, depthOf(child))
	}
	return depth + 1
}

// workOfTest is the most that one filter costs on an element: it may read the children, or the namespaces declared above.
func workOfTest(element *etree.Element) int {
	work := len(element.Child)
	for ; element != nil; element = element.Parent() {
		work += 1 + len(element.Attr)
	}
	return work
}

// workOfStep is the most that it costs to take a step from an element, apart from its matches.
func workOfStep(s step, from *etree.Element) int {
	work := visitWork + len(from.Child)
	if s.filters > 0 {
		for _, candidate := range from.FindElementsPath(s.unfiltered) {
			work += visitWork + s.filters*workOfTest(candidate)
		}
	}
	return work
}
