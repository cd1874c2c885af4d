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
