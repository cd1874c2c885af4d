package compose

import "slices"

// Choices is the status of a Catalogue: what one namespace may use, by the names that claims write, and with nothing of the hosts.
type Choices struct {
	Locations []LocationChoice `json:"locations"`
}

// LocationChoice is a location with what the namespace may use there.
type LocationChoice struct {
	Name      string          `json:"name"`
	Images    []string        `json:"images,omitempty"`
	Networks  []NetworkChoice `json:"networks,omitempty"`
	Limits    Limits          `json:"limits,omitzero"`
	HostGroup bool            `json:"hostGroup"`
	Backups   bool            `json:"backups"`
}

// NetworkChoice is a network of a location.
type NetworkChoice struct {
	Name      string `json:"name"`
	AntiSpoof bool   `json:"antiSpoof"`
}

// The bounds of a Catalogue's schema. No claim can write a longer name.
const maxChoices, maxNameLength = 256, 63

// Choose lists what the namespace of the input's composite may use.
func Choose(in Input) Choices {
	offers := readCatalogue(in)
	namesIn := func(e entry) []string {
		names := slices.DeleteFunc(e.choices(offers.tenant), func(name string) bool { return len(name) > maxNameLength })
		return names[:min(len(names), maxChoices)]
	}
	choices, locations := Choices{Locations: []LocationChoice{}}, offers.root.at("locations")
	for _, name := range namesIn(locations) {
		location := locations.at(name)
		choice := LocationChoice{
			Name: name, Images: namesIn(location.at("images")),
			HostGroup: !isBlank(location.values["hostGroup"]), Backups: !isBlank(location.values["backups"]),
		}
		choice.Limits, _ = offers.limits(name)
		for _, network := range namesIn(location.at("networks")) {
			antiSpoof, _ := location.at("networks", network).flag("antiSpoof")
			choice.Networks = append(choice.Networks, NetworkChoice{Name: network, AntiSpoof: antiSpoof})
		}
		choices.Locations = append(choices.Locations, choice)
	}
	return choices
}
