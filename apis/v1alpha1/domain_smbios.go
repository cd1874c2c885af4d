package v1alpha1

// SMBIOSString is one line of text without spaces at its ends.
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:Pattern=`^[^[:cntrl:] ]([^[:cntrl:]]*[^[:cntrl:] ])?$`
type SMBIOSString string

// SMBIOS are the strings by which a machine identifies itself to its guest, as dmidecode shows them. What is unset is QEMU's own.
type SMBIOS struct {
	// BIOS describes the firmware (type 0).
	// +optional
	BIOS *SMBIOSBIOS `json:"bios,omitempty"`

	// System describes the machine (type 1). Its UUID is always the domain's.
	// +optional
	System *SMBIOSSystem `json:"system,omitempty"`

	// BaseBoard describes the main board (type 2).
	// +optional
	BaseBoard *SMBIOSBaseBoard `json:"baseBoard,omitempty"`

	// Chassis describes the enclosure (type 3).
	// +optional
	Chassis *SMBIOSChassis `json:"chassis,omitempty"`

	// OEMStrings are free strings (type 11). Every user of the host can read them, so they are no place for secrets.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	OEMStrings []SMBIOSString `json:"oemStrings,omitempty"`
}

// SMBIOSBIOS describes a machine's firmware.
type SMBIOSBIOS struct {
	// Vendor is the firmware's maker.
	// +optional
	Vendor SMBIOSString `json:"vendor,omitempty"`

	// Version is the firmware's version.
	// +optional
	Version SMBIOSString `json:"version,omitempty"`

	// Date is the firmware's release date, as mm/dd/yyyy or mm/dd/yy.
	// +optional
	// +kubebuilder:validation:MaxLength=10
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0?[1-9]|1[0-2])/(0?[1-9]|[12][0-9]|3[01])/(19|20)?[0-9]{2}$')",message="write the date as month/day/year, such as 04/01/2024"
	Date string `json:"date,omitempty"`
}

// SMBIOSSystem describes a machine.
type SMBIOSSystem struct {
	// Manufacturer is the machine's maker.
	// +optional
	Manufacturer SMBIOSString `json:"manufacturer,omitempty"`

	// Product is the machine's product name.
	// +optional
	Product SMBIOSString `json:"product,omitempty"`

	// Version is the product's version.
	// +optional
	Version SMBIOSString `json:"version,omitempty"`

	// Serial is the machine's serial number.
	// +optional
	Serial SMBIOSString `json:"serial,omitempty"`

	// SKU is the product's order number.
	// +optional
	SKU SMBIOSString `json:"sku,omitempty"`

	// Family is the product's family.
	// +optional
	Family SMBIOSString `json:"family,omitempty"`
}

// SMBIOSBaseBoard describes a machine's main board.
type SMBIOSBaseBoard struct {
	// Manufacturer is the board's maker.
	// +optional
	Manufacturer SMBIOSString `json:"manufacturer,omitempty"`

	// Product is the board's product name.
	// +optional
	Product SMBIOSString `json:"product,omitempty"`

	// Version is the board's version.
	// +optional
	Version SMBIOSString `json:"version,omitempty"`

	// Serial is the board's serial number.
	// +optional
	Serial SMBIOSString `json:"serial,omitempty"`

	// Asset is the board's asset tag.
	// +optional
	Asset SMBIOSString `json:"asset,omitempty"`
}

// SMBIOSChassis describes a machine's enclosure.
type SMBIOSChassis struct {
	// Manufacturer is the enclosure's maker.
	// +optional
	Manufacturer SMBIOSString `json:"manufacturer,omitempty"`

	// Version is the enclosure's version.
	// +optional
	Version SMBIOSString `json:"version,omitempty"`

	// Serial is the enclosure's serial number.
	// +optional
	Serial SMBIOSString `json:"serial,omitempty"`

	// Asset is the enclosure's asset tag.
	// +optional
	Asset SMBIOSString `json:"asset,omitempty"`

	// SKU is the enclosure's order number.
	// +optional
	SKU SMBIOSString `json:"sku,omitempty"`
}
