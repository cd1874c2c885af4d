package compose

import (
	"cmp"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

// metaData is cloud-init's. It adds the keys there to those in user-data, which is passed on as it is.
type metaData struct {
	InstanceID string   `json:"instance-id"`
	Hostname   string   `json:"local-hostname"`
	PublicKeys []string `json:"public-keys,omitempty"`
}

// vendorData has cloud-init make the image's default user even if user-data lists other users in its place.
// The claim's keys are for that user, and would be lost without it.
type vendorData struct {
	User struct {
		Keys []string `json:"ssh_authorized_keys"`
	} `json:"user"`
}

const cloudConfigHeader = "#cloud-config"

func (m machine) cloudInit() *v1alpha1.CloudInit {
	p, keys := m.placement, m.spec.SSHAuthorizedKeys
	cloudInit := &v1alpha1.CloudInit{
		MetaData:            &v1alpha1.Content{Value: new(sortedJSON(metaData{InstanceID: p.Name, Hostname: cmp.Or(string(m.spec.Hostname), p.Hostname), PublicKeys: keys}))},
		ConfigureInterfaces: len(m.interfaces) > 1,
		GeneratedVolume:     v1alpha1.GeneratedVolume{Pool: p.SeedPool},
	}
	if m.spec.UserData != "" {
		cloudInit.UserData = &v1alpha1.Content{Value: &m.spec.UserData}
	}
	from := m.spec.UserDataFrom
	if from.IsSet() {
		ref := from.SecretKeyRef
		if !m.claim.IsInstance() {
			ref = from.Copy(p.Name)
		}
		cloudInit.UserData = &v1alpha1.Content{SecretKeyRef: &ref}
	}
	if p.DefaultUser && len(keys) > 0 && (from.IsSet() || mayListUsers(m.spec.UserData)) {
		var vendor vendorData
		vendor.User.Keys = keys
		cloudInit.VendorData = &v1alpha1.Content{Value: new(cloudConfigHeader + "\n" + sortedJSON(vendor))}
	}
	return cloudInit
}

// mayListUsers is false only for user-data that plainly has no users key. Other formats can encode it, or include it from elsewhere.
func mayListUsers(userData string) bool {
	if strings.HasPrefix(userData, cloudConfigHeader) {
		return strings.Contains(userData, "users")
	}
	return userData != "" && !strings.HasPrefix(userData, "#!")
}
