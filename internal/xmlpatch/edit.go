package xmlpatch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// editor applies patches to one tree.
type editor struct {
	root *etree.Element
	budget
}

func (e *editor) apply(patch v1alpha1.XMLPatch) error {
	target, err := parsePath(patch.Path)
	if err != nil {
		return err
	}
	var matched int
	if target.attribute != "" {
		matched, err = e.editAttributes(patch, target)
	} else {
		matched, err = e.editElements(patch, target)
	}
	switch {
	case err != nil:
		return err
	case depthOf(e.root) > maxDepth:
		return errTooDeep
	case matched == 0 && !patch.Optional:
		return errors.New("the path matches nothing in the rendered XML; correct it, or write optional: true (what libvirt fills in later cannot be matched)")
	}
	return e.declareNamespaces()
}

// find gives the elements at the end of steps. The document itself, which etree also takes for an element, is not one.
func (e *editor) find(steps []step) []*etree.Element {
	document := e.root.Parent()
	return slices.DeleteFunc(e.follow(document, steps), func(match *etree.Element) bool { return match == document })
}

func (e *editor) editAttributes(patch v1alpha1.XMLPatch, target path) (int, error) {
	if patch.Op == v1alpha1.PatchAdd || (patch.Op != v1alpha1.PatchRemove && patch.Value == nil) {
		return 0, errors.New("the path ends in an attribute; write op Set or Replace with value, or op Remove")
	}
	matches := e.find(target.steps)
	if patch.Op != v1alpha1.PatchSet {
		matches = slices.DeleteFunc(matches, func(match *etree.Element) bool { return match.SelectAttr(target.attribute) == nil })
	}
	if err := e.spend(patch, len(matches), 0); err != nil {
		return 0, err
	}
	for _, match := range matches {
		key := target.attribute
		if present := match.SelectAttr(key); present != nil {
			key = present.FullKey()
		} else {
			e.nodes++
		}
		if patch.Op == v1alpha1.PatchRemove {
			match.RemoveAttr(key)
		} else {
			match.CreateAttr(key, *patch.Value)
		}
	}
	return len(matches), e.check()
}

func (e *editor) editElements(patch v1alpha1.XMLPatch, target path) (int, error) {
	if patch.Op == v1alpha1.PatchAdd {
		e.ensureMetadata(patch.Path)
	}
	matches := e.find(target.steps)
	if patch.Op != v1alpha1.PatchAdd && slices.Contains(matches, e.root) {
		return 0, fmt.Errorf("<%s> itself cannot be replaced or removed; patch its children or attributes", e.root.Tag)
	}
	if patch.Op == v1alpha1.PatchRemove {
		for _, match := range matches {
			match.Parent().RemoveChild(match)
		}
		return len(matches), e.check()
	}
	var lacking []*etree.Element
	if patch.Op == v1alpha1.PatchSet {
		lacking = e.parentsLacking(target.steps)
	}
	matched := len(matches) + len(lacking)
	if patch.Value != nil {
		if err := e.spend(patch, matched, len(lacking)); err != nil {
			return 0, err
		}
		return matched, setText(matches, lacking, target.steps[len(target.steps)-1].text, *patch.Value)
	}
	fragment, err := parseFragment(patch.XML)
	if err == nil {
		err = e.spend(patch, matched, matched*countNodes(fragment))
	}
	if err != nil {
		return 0, err
	}
	if patch.Op == v1alpha1.PatchAdd {
		lacking, matches = matches, nil
	}
	for _, match := range matches {
		insert(match.Parent(), match.Index(), fragment)
		match.Parent().RemoveChild(match)
	}
	for _, parent := range lacking {
		insert(parent, len(parent.Child), fragment)
	}
	return matched, nil
}

// ensureMetadata creates the <metadata> of a domain or network if a path names it. Users see that element on every such
// object, since it holds the ownership record, but the record is added only after the patches.
func (e *editor) ensureMetadata(path string) {
	hasRecord := e.root.Tag == "domain" || e.root.Tag == "network"
	if hasRecord && path == "/"+e.root.Tag+"/metadata" && e.root.SelectElement("metadata") == nil {
		e.root.CreateElement("metadata")
	}
}

// parentsLacking gives the elements under which Set must add the last step. After // every element would be one, so there it only replaces.
func (e *editor) parentsLacking(steps []step) []*etree.Element {
	last := len(steps) - 1
	if last == 0 || steps[last-1].text == "" {
		return nil
	}
	return slices.DeleteFunc(e.find(steps[:last]), func(parent *etree.Element) bool {
		return parent.FindElementPath(steps[last].compiled) != nil
	})
}

func (e *editor) spend(patch v1alpha1.XMLPatch, matches, nodes int) error {
	size := len(patch.XML)
	if patch.Value != nil {
		// The name of a new element or attribute comes from the path.
		size += len(*patch.Value) + len(patch.Path)
	}
	e.bytes += size * matches
	e.nodes += nodes
	return e.check()
}

func setText(matches, lacking []*etree.Element, tag, text string) error {
	if len(lacking) > 0 && !xmlName.MatchString(tag) {
		return fmt.Errorf("%s is absent and cannot be made from a value; write xml with the whole element", tag)
	}
	for _, parent := range lacking {
		parent.CreateElement(tag).SetText(text)
	}
	for _, match := range matches {
		if len(match.ChildElements()) > 0 {
			return fmt.Errorf("<%s> holds elements, not text; write xml in place of value", match.FullTag())
		}
		match.SetText(text)
	}
	return nil
}

func insert(parent *etree.Element, at int, fragment []*etree.Element) {
	for i, element := range fragment {
		parent.InsertChildAt(at+i, element.Copy())
	}
}
