package v1alpha1

// FirstBoot is the configuration that a guest reads when it first starts.
type FirstBoot struct {
	// CloudInit gives the guest a NoCloud disk. A change makes a new disk for the next boot.
	// +optional
	CloudInit *CloudInit `json:"cloudInit,omitempty"`

	// Ignition gives the guest an Ignition config, through fw_cfg or, on s390x and POWER, as a disk.
	// +optional
	Ignition *Ignition `json:"ignition,omitempty"`

	// Combustion gives an openSUSE or SUSE guest a Combustion script, through fw_cfg or, on s390x and POWER, as a disk.
	// +optional
	Combustion *Combustion `json:"combustion,omitempty"`
}

// CloudInit is the content of a NoCloud disk.
type CloudInit struct {
	// UserData is a #cloud-config document, a script, or anything else that cloud-init takes as user-data.
	// +optional
	UserData *Content `json:"userData,omitempty"`

	// MetaData is a YAML mapping. instance-id and local-hostname are added unless it has them.
	// +optional
	MetaData *Content `json:"metaData,omitempty"`

	// NetworkConfig is cloud-init's network configuration, version 1 or 2. Without it the guest uses DHCP on its first interface.
	// +optional
	NetworkConfig *Content `json:"networkConfig,omitempty"`

	// ConfigureInterfaces generates a network config for every interface, as is always done on a network with address pools. It gives way to networkConfig.
	// +optional
	ConfigureInterfaces bool `json:"configureInterfaces,omitempty"`

	// VendorData is like UserData, which overrides it.
	// +optional
	VendorData *Content `json:"vendorData,omitempty"`

	// InstanceID makes cloud-init run first boot again when it changes. The default is metaData's instance-id, else the domain's UUID.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')",message="write instanceID with letters, digits, dots, dashes and underscores, such as web-1"
	InstanceID string `json:"instanceID,omitempty"`

	GeneratedVolume `json:",inline"`
}

// Ignition is the config of a guest such as Fedora CoreOS or Flatcar.
type Ignition struct {
	// Config is the Ignition config, in JSON. Translate Butane YAML first.
	Config Content `json:"config"`

	// FwCfgName is the fw_cfg entry that holds the config. The default is opt/com.coreos/config; Flatcar reads opt/org.flatcar-linux/config.
	// +optional
	// +kubebuilder:validation:MaxLength=55
	// +kubebuilder:validation:XValidation:rule="self.matches('^opt/[A-Za-z0-9._/-]+$') && !self.startsWith('opt/ovmf/') && !self.startsWith('opt/org.qemu/')",message="write fwCfgName as opt/VENDOR/NAME, such as opt/org.flatcar-linux/config; opt/ovmf/ and opt/org.qemu/ are reserved"
	FwCfgName string `json:"fwCfgName,omitempty"`

	GeneratedVolume `json:",inline"`
}

// Combustion is the first-boot script of a guest such as openSUSE MicroOS.
type Combustion struct {
	// Script is the script that Combustion runs.
	Script Content `json:"script"`

	GeneratedVolume `json:",inline"`
}

// GeneratedVolume says where the provider keeps a volume that it makes for a domain.
type GeneratedVolume struct {
	// Pool is the libvirt name of the dir, fs or netfs pool that holds the generated volume. The default is the first such pool among those of the domain's volumes, and then among those that they were cloned from.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Pool string `json:"pool,omitempty"`
}

// Content is text given in place, or one key of a Secret or ConfigMap, which is watched.
// +kubebuilder:validation:XValidation:rule="[has(self.value), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(given, given)",message="write exactly one of value, secretKeyRef and configMapKeyRef"
type Content struct {
	// Value is the text itself. Whoever can read the resource can read it.
	// +optional
	// +kubebuilder:validation:MaxLength=524288
	Value *string `json:"value,omitempty"`

	// SecretKeyRef is a key of a Secret in the same namespace.
	// +optional
	SecretKeyRef *KeyReference `json:"secretKeyRef,omitempty"`

	// ConfigMapKeyRef is a key of a ConfigMap in the same namespace.
	// +optional
	ConfigMapKeyRef *KeyReference `json:"configMapKeyRef,omitempty"`
}
