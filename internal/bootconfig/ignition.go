package bootconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	defaultIgnitionName = "opt/com.coreos/config"
	combustionName      = "opt/org.opensuse.combustion/script"
	diskBlock           = 512
)

// Ignition makes the payload that Ignition's QEMU provider reads on a guest of this architecture. fwCfgName may be empty.
func Ignition(config []byte, fwCfgName, arch string) (Payload, error) {
	// Editors on Windows save a byte order mark, which Ignition does not take. These decoders replace what they cannot read.
	config, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), config)
	if err := checkJSONObject(config); err != nil {
		return Payload{}, fmt.Errorf("ignition.config is not JSON: %w; if it is Butane YAML, translate it with butane first", err)
	}
	if hasFwCfg(arch) {
		return Payload{Kind: KindIgnition, Data: config, FwCfgName: cmp.Or(fwCfgName, defaultIgnitionName), extension: "ign"}, nil
	}
	// Ignition reads the whole disk and drops the zeros at its end.
	padding := make([]byte, diskBlock-len(config)%diskBlock)
	return Payload{Kind: KindIgnition, Data: slices.Concat(config, padding), extension: "img"}, nil
}

func checkJSONObject(text []byte) error {
	var object map[string]json.RawMessage
	err := json.Unmarshal(text, &object)
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		return fmt.Errorf("it breaks at byte %d", syntax.Offset)
	}
	if err != nil || object == nil {
		return errors.New(`it must be an object, such as {"ignition": {"version": "3.4.0"}}`)
	}
	return nil
}

// Combustion makes the payload that Combustion reads on a guest of this architecture.
func Combustion(script []byte, arch string) (Payload, error) {
	if len(bytes.TrimSpace(script)) == 0 {
		return Payload{}, errors.New("combustion.script is empty; write a script, or remove combustion")
	}
	if hasFwCfg(arch) {
		return Payload{Kind: KindCombustion, Data: script, FwCfgName: combustionName, extension: "sh"}, nil
	}
	image := isoImage{label: "combustion", folder: "combustion", files: map[string][]byte{"script": script}}
	return Payload{Kind: KindCombustion, Data: image.bytes(), extension: "iso"}, nil
}
