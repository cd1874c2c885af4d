package xmlpatch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

// libvirtNamespaces are the prefixes of libvirt's own documentation, which a patch may use without declaring them.
var libvirtNamespaces = map[string]string{
	"qemu":    "http://libvirt.org/schemas/domain/qemu/1.0",
	"dnsmasq": "http://libvirt.org/schemas/network/dnsmasq/1.0",
	"fs":      "http://libvirt.org/schemas/storagepool/fs/1.0",
	"rbd":     "http://libvirt.org/schemas/storagepool/rbd/1.0",
}

// parseFragment reads one or more elements.
func parseFragment(xml string) ([]*etree.Element, error) {
	doc := etree.NewDocument()
	if err := doc.ReadFromString(xml); err != nil {
		return nil, fmt.Errorf("xml is not well-formed (%w); close every element and quote every attribute", err)
	}
	stray := slices.ContainsFunc(doc.Child, func(token etree.Token) bool {
		text, isText := token.(*etree.CharData)
		_, isDirective := token.(*etree.Directive)
		return isDirective || (isText && !text.IsWhitespace())
	})
	if stray || doc.Root() == nil {
		return nil, errors.New("xml must hold elements only, such as <watchdog model='i6300esb'/>; text goes in value")
	}
	// libvirt keeps neither comments nor indentation, so either would look like drift.
	doc.Unindent()
	for _, element := range doc.FindElements("//*") {
		for _, token := range slices.Clone(element.Child) {
			if _, isComment := token.(*etree.Comment); isComment {
				element.RemoveChild(token)
			}
		}
	}
	return doc.ChildElements(), nil
}

// declareNamespaces moves the declarations of libvirt's namespaces to the root, where libvirt prints them, and refuses a prefix that nothing declares.
func (e *editor) declareNamespaces() error {
	for _, element := range e.root.FindElements(".//*") {
		e.work += visitWork
		if element.Space == "" {
			continue
		}
		if e.work += workOfTest(element); e.check() != nil {
			break
		}
		declared := element.NamespaceURI()
		known, isKnown := libvirtNamespaces[element.Space]
		switch {
		case isKnown && (declared == "" || declared == known):
			element.RemoveAttr("xmlns:" + element.Space)
			e.root.CreateAttr("xmlns:"+element.Space, known)
		case declared == "":
			return fmt.Errorf("the prefix of <%s> is not declared; add xmlns:%s='URI' to that element", element.FullTag(), element.Space)
		}
	}
	return e.check()
}

func serialize(element *etree.Element) string {
	var text strings.Builder
	element.WriteTo(&text, &etree.WriteSettings{})
	return text.String()
}
