package compose

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const askToCorrect = "ask the platform team to correct it"

// entry is one mapping in the catalogue, whose values are not checked yet.
type entry struct {
	// path is its place in the EnvironmentConfig, for messages.
	path   string
	values map[string]json.RawMessage
}

// isBlank is true for the values that stand for none.
func isBlank(value json.RawMessage) bool {
	return slices.Contains([]string{"", "null", `""`, "false", "0", "[]", "{}"}, string(value))
}

func readEntry(path string, value json.RawMessage) (entry, *Condition) {
	e := entry{path: path}
	if !isBlank(value) && json.Unmarshal(value, &e.values) != nil {
		return e, because(ReasonInvalidCatalogue, "the catalogue's %s must be a mapping of keys to values: %s", path, askToCorrect)
	}
	return e, nil
}

func (e entry) has(key string) bool {
	return e.values[key] != nil
}

func (e entry) child(key string) (entry, *Condition) {
	return readEntry(e.path+"."+key, e.values[key])
}

// at follows a path of keys. What is missing or no mapping is an empty entry.
func (e entry) at(keys ...string) entry {
	for _, key := range keys {
		e, _ = e.child(key)
	}
	return e
}

// allows reads allowedNamespaces, which is a list or one name. Any other value allows no namespace.
func (e entry) allows(namespace string) (bool, *Condition) {
	const key = "allowedNamespaces"
	if !e.has(key) {
		return true, nil
	}
	var allowed []string
	if one, isText := e.text(key); isText && one != "" {
		allowed = []string{one}
	} else if json.Unmarshal(e.values[key], &allowed) != nil || allowed == nil {
		return false, because(ReasonInvalidCatalogue, "the catalogue's %s.%s must be a list of namespaces, with quotes around a number: %s", e.path, key, askToCorrect)
	}
	return slices.Contains(allowed, "*") || (namespace != "" && slices.Contains(allowed, namespace)), nil
}

// choices are the keys of the entries that a namespace may use.
func (e entry) choices(namespace string) []string {
	return slices.DeleteFunc(sortedKeys(e.values), func(key string) bool {
		allowed, _ := e.at(key).allows(namespace)
		return !allowed
	})
}

// choose gives an entry that a namespace may use. One that is for others is not found, so that no team learns of it.
func (e entry) choose(key, namespace string) (chosen entry, found bool, problem *Condition) {
	if chosen, problem = e.child(key); problem != nil || !e.has(key) {
		return entry{}, false, problem
	}
	found, problem = chosen.allows(namespace)
	return chosen, found, problem
}

// text reads a string, which is empty if the key is left out. No other type is taken for one,
// as YAML has already turned 22.10 into 22.1, and off into false.
func (e entry) text(key string) (value string, ok bool) {
	ok = !e.has(key) || json.Unmarshal(e.values[key], &value) == nil
	return value, ok
}

// optionalText is text for a key that may be switched off, as with false.
func (e entry) optionalText(key string) (value string, ok bool) {
	if isBlank(e.values[key]) {
		return "", true
	}
	return e.text(key)
}

// flag reads a boolean, with or without quotes.
func (e entry) flag(key string) (value, ok bool) {
	switch strings.ToLower(strings.Trim(string(e.values[key]), `"`)) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0", "null", "":
		return false, true
	default:
		return false, false
	}
}

func (e entry) keysBesides(known []string) []string {
	return slices.DeleteFunc(sortedKeys(e.values), func(key string) bool { return slices.Contains(known, key) })
}

// unknown is a remark for a message about a missing key, which may be there under a mistyped name.
func (e entry) unknown(known []string) string {
	if keys := e.keysBesides(known); len(keys) > 0 {
		return fmt.Sprintf(" (%s has the unknown keys %v)", e.path, keys)
	}
	return ""
}
