// Package xmlpatch applies a resource's xmlPatches to its rendered libvirt XML.
package xmlpatch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/beevik/etree"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/owner"
)

// Apply patches doc, in order. On an error, which names the patch and the remedy, doc is as it was.
func Apply(doc *etree.Document, patches []v1alpha1.XMLPatch) error {
	if len(patches) == 0 {
		return nil
	}
	if doc.Root() == nil {
		return errors.New("there is no XML to patch")
	}
	patched := doc.Copy()
	edit := &editor{root: patched.Root()}
	before := identity(edit.root)
	for i, patch := range patches {
		err := edit.apply(patch)
		if err == nil && !slices.Equal(before, identity(edit.root)) {
			err = errors.New("the name, the UUID and the ownership record cannot be patched; set the name with the crossplane.io/external-name annotation")
		}
		if err != nil {
			return fmt.Errorf("xmlPatches[%d] (%s %s): %w", i, patch.Op, patch.Path, err)
		}
	}
	// The root element stays the same one, as callers may hold it.
	root := doc.Root()
	root.Attr = nil
	for _, attr := range edit.root.Attr {
		root.CreateAttr(attr.FullKey(), attr.Value)
	}
	for len(root.Child) > 0 {
		root.RemoveChildAt(len(root.Child) - 1)
	}
	for _, child := range slices.Clone(edit.root.Child) {
		root.AddChild(child)
	}
	return nil
}

// ApplyText is Apply for XML that is text.
func ApplyText(xml string, patches []v1alpha1.XMLPatch) (string, error) {
	if len(patches) == 0 {
		return xml, nil
	}
	doc := etree.NewDocument()
	if err := doc.ReadFromString(xml); err != nil {
		return "", fmt.Errorf("read the XML to patch: %w", err)
	}
	if err := Apply(doc, patches); err != nil {
		return "", err
	}
	return doc.WriteToString()
}

// identity is all that says which object this is and whose. Comparing it catches every way of changing it, whatever the path.
func identity(root *etree.Element) []string {
	var parts []string
	for _, child := range root.ChildElements() {
		if child.Tag == "name" || child.Tag == "uuid" {
			parts = append(parts, serialize(child))
		}
	}
	for _, child := range root.FindElements("./metadata/*") {
		if child.NamespaceURI() == owner.MetadataNamespace {
			parts = append(parts, serialize(child))
		}
	}
	return parts
}
