package drift

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

// Baseline is what an object's record remembers of the last definition.
type Baseline struct {
	// Declared is the XML that was declared, without secret values.
	Declared string `json:"declared,omitempty"`
	// Normalised are digests of the differences that remained right after libvirt stored it. They are not drift.
	Normalised []string `json:"normalised,omitempty"`
}

// Equal reports whether two baselines say the same.
func (b Baseline) Equal(other Baseline) bool {
	return b.Declared == other.Declared && slices.Equal(b.Normalised, other.Normalised)
}

// Op is what a Change does.
type Op string

// The operations of a Change.
const (
	Add    Op = "add"
	Set    Op = "set"
	Remove Op = "remove"
)

// Change is one difference between what is declared and what is observed. It holds no values, so it is safe to show.
type Change struct {
	Op   Op
	Path Path
}

// Result is the outcome of a merge.
type Result struct {
	// Merged is the XML to define: a copy of the observed XML with the changes made.
	Merged *etree.Element
	// Changes is empty when the object is as declared.
	Changes []Change
	// Baseline is what to record with Merged. It can differ from the earlier one although nothing changes.
	Baseline Baseline
}

// Merge makes the declared XML hold in a copy of the observed XML.
// After defining the result, read the object back and record what Settle returns if that is another baseline.
func (s Schema) Merge(last Baseline, declared, observed *etree.Element) (Result, error) {
	var earlier *etree.Element
	remembered := s.Declare(declared)
	if last.Declared == remembered.Declared {
		earlier = declared
	} else if last.Declared != "" {
		var err error
		if earlier, err = Parse(last.Declared); err != nil {
			return Result{}, fmt.Errorf("cannot read the last applied XML: %w", err)
		}
	}
	m := s.run(last.Normalised, earlier, declared, observed)
	remembered.Normalised = m.excused
	return Result{Merged: m.root, Changes: m.changes, Baseline: remembered}, nil
}

// Declare returns the baseline of an object that is about to be created from the declared XML.
func (s Schema) Declare(declared *etree.Element) Baseline {
	public := declared.Copy()
	s.blankSecrets(public, "/"+public.FullTag())
	return Baseline{Declared: Format(public)}
}

// Settle returns the baseline of an object as libvirt stored it just now: whatever still differs is libvirt's doing.
func (s Schema) Settle(declared, stored *etree.Element) Baseline {
	baseline := s.Declare(declared)
	baseline.Normalised = s.run(nil, declared, declared, stored).digests
	return baseline
}

func (s Schema) blankSecrets(e *etree.Element, path string) {
	for _, name := range s[path].Secret {
		if a := e.SelectAttr(name); a != nil {
			a.Value = ""
		}
	}
	for _, child := range e.ChildElements() {
		s.blankSecrets(child, path+"/"+child.FullTag())
	}
}

func (s Schema) run(normalised []string, last, declared, observed *etree.Element) *merger {
	m := &merger{schema: s, normalised: normalised, root: observed.Copy()}
	at := rootPlace(declared)
	m.element(at, s[at.rule], triple{last, declared, m.root})
	return m
}

// place is where an element is: its path in the schema, and the same with keys.
type place struct {
	rule string
	path Path
}

func rootPlace(root *etree.Element) place {
	rule := "/" + root.FullTag()
	return place{rule, Path(rule)}
}

func (p place) child(tag string, rule Rule, e *etree.Element) place {
	next := place{p.rule + "/" + tag, p.path.Child(tag)}
	if rule.Key != nil {
		next.path = next.path.Keyed(rule.Key(e))
	}
	return next
}

type merger struct {
	schema     Schema
	normalised []string
	root       *etree.Element

	changes []Change
	digests []string // of changes
	excused []string // the digests of normalised that still apply
	absent  []Path   // of the changes that found no value
}

// note records a difference and reports whether it is drift.
func (m *merger) note(op Op, path Path, want, got string) bool {
	digest := Digest(string(op), string(path), want, got)
	if slices.Contains(m.normalised, digest) {
		m.excused = append(m.excused, digest)
		return false
	}
	m.changes = append(m.changes, Change{Op: op, Path: path})
	m.digests = append(m.digests, digest)
	if op != Remove && got == "" {
		m.absent = append(m.absent, path)
	}
	return true
}

// Digest returns a short fingerprint of some values, for a record.
func Digest(values ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(values, "\x00")))
	return hex.EncodeToString(sum[:6])
}

// element merges into t.observed in place. What libvirt normalised is written again too,
// because it may mean something once its surroundings change.
func (m *merger) element(at place, rule Rule, t triple) {
	before := len(m.changes)
	m.attributes(at, rule, t)
	if want, got := text(t.declared), text(t.observed); want != got && (want != "" || text(t.last) != "") {
		m.note(Set, at.path, want, got)
		t.observed.SetText(want)
	}
	for _, tag := range childTags(t.declared, t.last) {
		m.siblings(at, tag, t)
	}
	dropDerived(at, rule, t, m.changes[before:])
}

func (m *merger) attributes(at place, rule Rule, t triple) {
	for _, a := range t.declared.Attr {
		name := a.FullKey()
		got, present := attribute(t.observed, name)
		if present && got == a.Value {
			continue
		}
		t.observed.CreateAttr(name, a.Value)
		switch {
		case declaresNamespace(a):
		case slices.Contains(rule.Secret, name):
			m.changes = append(m.changes, Change{Op: Set, Path: at.path.Attribute(name)})
		default:
			m.note(Set, at.path.Attribute(name), a.Value, got)
		}
	}
	if t.last == nil {
		return
	}
	for _, a := range t.last.Attr {
		name := a.FullKey()
		if _, declared := attribute(t.declared, name); !declared && !declaresNamespace(a) && t.observed.RemoveAttr(name) != nil {
			m.note(Remove, at.path.Attribute(name), "", "")
		}
	}
}

func (m *merger) siblings(at place, tag string, parent triple) {
	rule := m.schema.rule(at.rule, tag)
	last, declared, observed := children(parent.last, tag), children(parent.declared, tag), children(parent.observed, tag)
	if rule.Ordered {
		m.ordered(at.path.Child(tag), rule, parent.observed, last, declared, observed)
		return
	}
	listed := rule.Key != nil || rule.Repeats || max(len(last), len(declared), len(observed)) > 1
	for _, t := range match(rule, last, declared, observed) {
		switch {
		case t.declared != nil && t.observed != nil:
			m.element(at.child(tag, rule, t.declared), rule, t)
		case t.declared != nil:
			public := t.declared.Copy()
			next := at.child(tag, rule, t.declared)
			m.schema.blankSecrets(public, next.rule)
			// A list element that libvirt stored beyond recognition would be doubled by adding it again.
			if m.note(Add, next.path, Format(public), "") || !listed {
				parent.observed.AddChild(t.declared.Copy())
			}
		case t.observed != nil && !rule.Keep:
			m.remove(at.child(tag, rule, t.last), rule, t, listed)
		}
	}
}

// remove takes out an element that is no longer declared. A container that holds foreign children stays for them.
func (m *merger) remove(at place, rule Rule, t triple, whole bool) {
	if !whole {
		changes, digests := len(m.changes), len(m.digests)
		m.element(at, rule, triple{t.last, etree.NewElement(t.last.FullTag()), t.observed})
		if len(t.observed.ChildElements()) > 0 {
			return
		}
		m.changes, m.digests = m.changes[:changes], m.digests[:digests]
	}
	m.note(Remove, at.path, "", "")
	t.observed.Parent().RemoveChild(t.observed)
}

func (m *merger) ordered(path Path, rule Rule, parent *etree.Element, last, declared, observed []*etree.Element) {
	covers := func(wholes, parts []*etree.Element) bool { return slices.EqualFunc(wholes, parts, Covers) }
	leftover := covers(observed, last) && !covers(declared, last)
	if len(declared) == 0 && rule.Keep || covers(observed, declared) && !leftover {
		return
	}
	m.note(Set, path, formatAll(declared), formatAll(observed))
	for _, e := range observed {
		parent.RemoveChild(e)
	}
	for _, e := range declared {
		parent.AddChild(e.Copy())
	}
}

func formatAll(elements []*etree.Element) string {
	var out strings.Builder
	for _, e := range elements {
		out.WriteString(Format(e))
	}
	return out.String()
}

func dropDerived(at place, rule Rule, t triple, changes []Change) {
	for part, dependents := range rule.Derived {
		if !slices.ContainsFunc(changes, func(c Change) bool { return c.Path.Under(at.path.Child(part)) }) {
			continue
		}
		for _, dependent := range dependents {
			if name, ok := strings.CutPrefix(dependent, "@"); ok {
				if _, declared := attribute(t.declared, name); !declared {
					t.observed.RemoveAttr(name)
				}
				continue
			}
			for _, e := range children(t.observed, dependent) {
				t.observed.RemoveChild(e)
			}
			for _, e := range children(t.declared, dependent) {
				t.observed.AddChild(e.Copy())
			}
		}
	}
}

// Missing returns the paths of the declared elements that the stored XML does not have.
func (s Schema) Missing(declared, stored *etree.Element) []Path {
	var paths []Path
	for _, change := range s.run(nil, declared, declared, stored).changes {
		if change.Op == Add {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// Absent returns the paths of the declared elements and attributes that the stored XML does not have with any value.
func (s Schema) Absent(declared, stored *etree.Element) []Path {
	return s.run(nil, declared, declared, stored).absent
}
