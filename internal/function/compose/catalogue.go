package compose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// catalogue is what the platform offers. It has no schema, so each entry is checked as it is looked up,
// and a mistake in one troubles only the claims that use it.
type catalogue struct {
	root entry
	// tenant is the namespace that is looking.
	tenant   string
	warnings []string
	// groups and neededGroup are those of Input and Result.
	groups      map[string]*v1alpha1.HostGroup
	neededGroup string
}

// The keys that each entry may have.
var (
	rootKeys      = []string{"namespace", "locations"}
	locationKeys  = []string{"providerConfig", "hostGroup", "pool", "seedPool", "snapshotPool", "backups", "networks", "images", "allowedNamespaces", "limits", "consoleLogs"}
	backupsKeys   = []string{"url", "credentialsSecretRef"}
	secretRefKeys = []string{"name"}
	limitsKeys    = []string{"cpus", "memory", "disk"}
	networkKeys   = []string{"network", "bridge", "antiSpoof", "allowedNamespaces"}
	imageKeys     = []string{"pool", "volume", "clone", "firmware", "allowedNamespaces"}
)

// linkName is what a Domain accepts as a bridge.
var linkName = regexp.MustCompile(`^[a-zA-Z0-9_][-a-zA-Z0-9_.]{0,14}$`)

func readCatalogue(in Input) *catalogue {
	root, _ := readEntry("data", in.Catalogue)
	return &catalogue{root: root, tenant: in.Claim.tenant(), groups: in.Groups}
}

func (c *catalogue) location(name string) (entry, *Condition) {
	locations, problem := c.root.child("locations")
	switch {
	case problem != nil:
		return entry{}, problem
	case len(locations.values) == 0:
		return entry{}, because(ReasonNoCatalogue, "the EnvironmentConfig libvirt-catalogue is missing or has no locations%s: ask the platform team to apply it", c.root.unknown(rootKeys))
	}
	location, found, problem := locations.choose(name, c.tenant)
	if found || problem != nil {
		return location, problem
	}
	return entry{}, because(ReasonUnknownLocation, "location %q is not in the catalogue: %s", name, c.advise(locations, "location"))
}

// advise lists what the team may choose in place of something that is not offered to it.
func (c *catalogue) advise(offers entry, field string) string {
	if choices := offers.choices(c.tenant); len(choices) > 0 {
		return fmt.Sprintf("choose one of %v", choices)
	}
	return fmt.Sprintf("this namespace may use no %s, so ask the platform team for one", field)
}

// offer looks up an image or a network of a location. The field is the claim's.
func (c *catalogue) offer(locationName, field, name string, unknown xpv2.ConditionReason) (entry, *Condition) {
	location, problem := c.location(locationName)
	if problem != nil {
		return entry{}, problem
	}
	offers, problem := location.child(field + "s")
	if problem != nil {
		return entry{}, problem
	}
	offer, found, problem := offers.choose(name, c.tenant)
	if found || problem != nil {
		return offer, problem
	}
	advice := c.advise(offers, field)
	if len(offers.values) == 0 {
		advice = fmt.Sprintf("it has no %ss%s, so ask the platform team to add them", field, location.unknown(locationKeys))
	}
	return entry{}, because(unknown, "%s %q is not offered at location %q: %s", field, name, locationName, advice)
}

func (c *catalogue) network(location, name string) (attachment, *Condition) {
	offer, problem := c.offer(location, "network", name, ReasonUnknownNetwork)
	if problem != nil {
		return attachment{}, problem
	}
	network, networkIsText := offer.text("network")
	bridge, bridgeIsText := offer.text("bridge")
	_, antiSpoofIsFlag := offer.flag("antiSpoof")
	var needs string
	switch {
	case (networkIsText && network == "") == (bridgeIsText && bridge == ""):
		needs = "either network or bridge" + offer.unknown(networkKeys)
	case !networkIsText || !bridgeIsText:
		needs = "its network or bridge as text in quotes"
	case bridge != "" && !linkName.MatchString(bridge):
		needs = "a bridge name of at most 15 letters, digits, '-', '_' and '.'"
	case !antiSpoofIsFlag:
		needs = "antiSpoof as true or false"
	default:
		return attachment{Network: network, Bridge: v1alpha1.LinkName(bridge)}, nil
	}
	return attachment{}, because(ReasonInvalidCatalogue, "the catalogue's network %q at location %q needs %s: %s", name, location, needs, askToCorrect)
}

// fill gives a placement what the catalogue says of its image and, unless it has that already, of its host.
func (c *catalogue) fill(p placement) (*placement, *Condition) {
	image, problem := c.offer(p.LocationName, "image", p.ImageName, ReasonUnknownImage)
	if problem != nil {
		return nil, problem
	}
	location, _ := c.location(p.LocationName)

	var missing []string
	var hints string
	require := func(e entry, keys []string, owner, key string) string {
		value, isText := e.text(key)
		if !isText {
			missing = append(missing, owner+key+" (as text in quotes)")
		} else if value == "" {
			missing, hints = append(missing, owner+key), cmp.Or(hints, e.unknown(keys))
		}
		return value
	}
	if p.Namespace == "" {
		if p.Namespace = require(c.root, rootKeys, "", "namespace"); p.Namespace != "" && len(validation.IsDNS1123Label(p.Namespace)) > 0 {
			missing = append(missing, "namespace (in lower-case letters, digits and hyphens)")
		}
	}
	p.Base = v1alpha1.VolumeName{Pool: require(image, imageKeys, "the image's ", "pool"), Name: require(image, imageKeys, "the image's ", "volume")}
	if p.ProviderConfig == "" && p.HostGroup == "" {
		p.Pool = require(location, locationKeys, "the location's ", "pool")
		if p.HostGroup, problem = c.groupForNewMachine(location); problem != nil {
			return nil, problem
		}
		if p.HostGroup == "" {
			p.ProviderConfig = require(location, locationKeys, "a hostGroup or the location's ", "providerConfig")
		}
	}
	firmware, isText := image.optionalText("firmware")
	if p.Firmware = strings.ToLower(firmware); !isText || !slices.Contains([]string{"", "bios", "efi"}, p.Firmware) {
		missing = append(missing, "the image's firmware (bios or efi)")
	}
	var isFlag bool
	if p.Clone, isFlag = image.flag("clone"); !isFlag {
		c.warn("%s.clone is neither true nor false, and is taken as false", image.path)
	}
	if len(missing) > 0 {
		return nil, because(ReasonInvalidCatalogue, "for image %q at location %q the catalogue must give %s%s: %s",
			p.ImageName, p.LocationName, strings.Join(missing, ", "), hints, askToCorrect)
	}
	return &p, nil
}

// seedPool gives a location's pool for cloud-init disks. A location that cannot be read leaves the kept one.
func (c *catalogue) seedPool(locationName, kept string) (string, *Condition) {
	location, problem := c.location(locationName)
	if problem != nil {
		return kept, nil
	}
	pool, isText := location.optionalText("seedPool")
	if !isText {
		return kept, because(ReasonInvalidCatalogue, "the catalogue's %s.seedPool must be text in quotes: %s", location.path, askToCorrect)
	}
	return pool, nil
}

// review warns of unknown keys in all that a claim uses. A machine that exists gets them too, as one may be a mistyped restriction.
func (c *catalogue) review(spec Spec) {
	c.warnOfUnknownKeys(c.root, rootKeys)
	location, problem := c.location(spec.Location)
	if problem != nil {
		return
	}
	c.warnOfUnknownKeys(location, locationKeys)
	c.warnOfUnknownKeys(location.at("limits"), limitsKeys)
	c.warnOfUnknownKeys(location.at("backups"), backupsKeys)
	c.warnOfUnknownKeys(location.at("backups", "credentialsSecretRef"), secretRefKeys)
	image, _ := c.offer(spec.Location, "image", spec.Image, ReasonUnknownImage)
	c.warnOfUnknownKeys(image, imageKeys)
	for _, joined := range spec.networks() {
		network, _ := c.offer(spec.Location, "network", joined.Name, ReasonUnknownNetwork)
		c.warnOfUnknownKeys(network, networkKeys)
	}
}

func (c *catalogue) warnOfUnknownKeys(e entry, known []string) {
	for _, key := range e.keysBesides(known) {
		c.warn("%s.%s is ignored: the keys there are %v", e.path, key, known)
	}
}

func (c *catalogue) warn(format string, args ...any) {
	if warning := "the catalogue's " + fmt.Sprintf(format, args...); !slices.Contains(c.warnings, warning) {
		c.warnings = append(c.warnings, warning)
	}
}
