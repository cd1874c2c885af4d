package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// Disk is a disk or a drive of a domain. It has one source; only a cdrom, or a disk of an adopted domain, may have none.
// +kubebuilder:validation:XValidation:rule="[has(self.volumeRef), has(self.volumeSelector), has(self.volume), has(self.file), has(self.block), has(self.url)].filter(x, x).size() <= 1",message="a disk has one source: keep one of volumeRef, volumeSelector, volume, file, block and url"
// +kubebuilder:validation:XValidation:rule="has(self.volumeRef) || has(self.volumeSelector) || has(self.volume) || has(self.file) || has(self.block) || has(self.url) || has(self.target) || (has(self.device) && self.device == 'cdrom')",message="a disk needs a source: write one of volumeRef, volumeSelector, volume, file, block and url, or device: cdrom for an empty drive"
// +kubebuilder:validation:XValidation:rule="!has(self.file) || has(self.format) || self.file.endsWith('.iso') || self.file.endsWith('.ISO')",message="a file needs its format, which is never guessed from the content: write format: qcow2 or format: raw"
// +kubebuilder:validation:XValidation:rule="!has(self.device) || self.device != 'cdrom' || !has(self.bus) || self.bus != 'virtio'",message="there is no virtio cdrom: write bus: scsi or sata, or device: disk with readOnly: true"
// +kubebuilder:validation:XValidation:rule="!has(self.device) || self.device != 'cdrom' || !has(self.readOnly) || self.readOnly",message="a cdrom is always read-only: leave readOnly out"
// +kubebuilder:validation:XValidation:rule="!has(self.device) || self.device != 'lun' || (!has(self.file) && (!has(self.bus) || self.bus in ['scsi', 'virtio']))",message="a lun is a block device on the SCSI bus: write block, and bus: scsi"
// +kubebuilder:validation:XValidation:rule="!has(self.wwn) || (has(self.bus) && self.bus in ['scsi', 'sata', 'ide'])",message="a virtio or usb disk has no wwn: write bus: scsi, or use serial"
// +kubebuilder:validation:XValidation:rule="!has(self.io) || self.io != 'native' || (has(self.cache) && self.cache in ['none', 'directsync'])",message="io: native needs cache: none or directsync"
// +kubebuilder:validation:XValidation:rule="!has(self.target) || !has(self.bus) || self.target.startsWith(self.bus == 'virtio' ? 'vd' : self.bus == 'ide' ? 'hd' : 'sd') || self.bus != 'virtio' && !self.target.startsWith('vd')",message="target does not fit the bus: write vd… for virtio, hd… for ide and sd… for the others"
type Disk struct {
	// Name identifies the disk in this list.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9_.-]*$`
	Name string `json:"name"`

	// VolumeRef names a Volume.
	// +optional
	VolumeRef *Reference `json:"volumeRef,omitempty"`

	// VolumeSelector picks a Volume by its labels.
	// +optional
	VolumeSelector *Selector `json:"volumeSelector,omitempty"`

	// Volume names a volume by its pool and name in libvirt.
	// +optional
	Volume *VolumeName `json:"volume,omitempty"`

	// File is an image file on the host.
	// +optional
	File HostPath `json:"file,omitempty"`

	// Block is a block device of the host.
	// +optional
	Block HostPath `json:"block,omitempty"`

	// URL is a disk that QEMU reads over the network: nbd://host:port/export, or read-only http:// or https://.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^(nbd|https?)://[^/@ ]+(/[^ ]*)?$')",message="write an nbd://, http:// or https:// URL without credentials"
	URL string `json:"url,omitempty"`

	// Device is disk, cdrom (the default for an ISO), or lun, which passes SCSI commands through.
	// +optional
	// +kubebuilder:validation:Enum=disk;cdrom;lun
	Device string `json:"device,omitempty"`

	// Bus is virtio (the default), scsi, sata, ide or usb. A cdrom defaults to the machine's own: sata on q35, ide on pc, else scsi.
	// +optional
	// +kubebuilder:validation:Enum=virtio;scsi;sata;ide;usb
	Bus string `json:"bus,omitempty"`

	// Format is the format of the content. The default is a volume's own, and raw for a block device, a URL and an .iso file.
	// +optional
	// +kubebuilder:validation:Enum=raw;qcow2;iso;qed;vmdk;vdi;vpc
	Format string `json:"format,omitempty"`

	// Target is the device name, such as vda. The default is the first free one, which the disk then keeps.
	// +optional
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="self.matches('^(vd|sd|hd)[a-z]{1,3}$')",message="write a device name without /dev, such as vda, sdb or hdc"
	Target string `json:"target,omitempty"`

	// ReadOnly keeps the guest from writing.
	// +optional
	ReadOnly *bool `json:"readOnly,omitempty"`

	// Shareable lets several domains write to one raw disk.
	// +optional
	Shareable *bool `json:"shareable,omitempty"`

	// Serial is the serial number that the guest sees, as in /dev/disk/by-id.
	// +optional
	// +kubebuilder:validation:MaxLength=36
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_.+ -]+$`
	Serial string `json:"serial,omitempty"`

	// WWN is the World Wide Name, 16 hexadecimal digits. A virtio disk has none.
	// +optional
	// +kubebuilder:validation:MaxLength=18
	// +kubebuilder:validation:Pattern=`^(0x)?[0-9a-fA-F]{16}$`
	WWN string `json:"wwn,omitempty"`

	// Cache is how the host caches the disk.
	// +optional
	// +kubebuilder:validation:Enum=none;writethrough;writeback;directsync;unsafe
	Cache string `json:"cache,omitempty"`

	// IO is how QEMU submits I/O.
	// +optional
	// +kubebuilder:validation:Enum=threads;native;io_uring
	IO string `json:"io,omitempty"`

	// Discard is unmap to pass the guest's TRIM on to the storage, or ignore.
	// +optional
	// +kubebuilder:validation:Enum=unmap;ignore
	Discard string `json:"discard,omitempty"`

	// Limits bound how fast the guest can use the disk. They change live.
	// +optional
	Limits *DiskLimits `json:"limits,omitempty"`

	// BootOrder is the disk's place among the devices to boot from, counted from 1.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1024
	BootOrder *int32 `json:"bootOrder,omitempty"`
}

// DiskLimits bound a disk's reads and writes together. What is left out has no bound.
// +kubebuilder:validation:XValidation:rule="has(self.iops) || has(self.bytesPerSecond)",message="limits needs iops or bytesPerSecond: write one, or leave limits out"
type DiskLimits struct {
	// IOPS is the number of requests in a second.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000
	IOPS *int32 `json:"iops,omitempty"`

	// BytesPerSecond is the amount of data in a second, such as 200Mi.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="isQuantity(string(self)) && !quantity(string(self)).isLessThan(quantity('64Ki')) && !quantity(string(self)).isGreaterThan(quantity('1Ti'))",message="bytesPerSecond must be between 64Ki and 1Ti, and a bare number is bytes: write a unit, such as 200Mi"
	BytesPerSecond *resource.Quantity `json:"bytesPerSecond,omitempty"`
}

// Graphics is a remote display. It brings a tablet, so that the pointer follows the client's.
type Graphics struct {
	// Type is vnc, spice or none.
	// +kubebuilder:validation:Enum=vnc;spice;none
	Type string `json:"type"`

	// Listen is the address on the host. The default is 127.0.0.1.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self)",message="write an IP address of the host, such as 127.0.0.1 or 0.0.0.0"
	Listen string `json:"listen,omitempty"`

	// Port is the TCP port. By default libvirt picks one.
	// +optional
	// +kubebuilder:validation:Minimum=5900
	// +kubebuilder:validation:Maximum=65535
	Port *int32 `json:"port,omitempty"`

	// PasswordSecretRef is the key of a Secret that holds the password. VNC takes at most 8 characters.
	// +optional
	PasswordSecretRef *KeyReference `json:"passwordSecretRef,omitempty"`
}

// Video is a video card.
type Video struct {
	// Model is the card that the guest sees.
	// +kubebuilder:validation:Enum=virtio;vga;qxl;cirrus;bochs;ramfb;none
	Model string `json:"model"`
}

// Console is a text console.
// +kubebuilder:validation:XValidation:rule="(has(self.type) && self.type == 'file') == has(self.path)",message="path goes with type: file, and type: file needs a path"
type Console struct {
	// Type is pty (the default), for virsh console, or file.
	// +optional
	// +kubebuilder:validation:Enum=pty;file
	Type string `json:"type,omitempty"`

	// Path is the file on the host to which the output is appended.
	// +optional
	Path HostPath `json:"path,omitempty"`

	// Target is what the guest sees: serial (the default) or virtio.
	// +optional
	// +kubebuilder:validation:Enum=serial;virtio
	Target string `json:"target,omitempty"`

	// Port is the number of a serial port, by default the first free one. Virtio consoles are put in the order of their ports.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=15
	Port *int32 `json:"port,omitempty"`
}

// Filesystem is a folder of the host that a guest can mount.
// +kubebuilder:validation:XValidation:rule="!has(self.readOnly) || !self.readOnly || (has(self.driver) && self.driver == '9p')",message="virtiofs cannot be read-only: write driver: 9p"
type Filesystem struct {
	// Name is the tag by which the guest mounts it.
	// +kubebuilder:validation:MaxLength=31
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9_.-]*$`
	Name string `json:"name"`

	// Source is the folder on the host.
	Source HostPath `json:"source"`

	// Driver is virtiofs (the default) or 9p.
	// +optional
	// +kubebuilder:validation:Enum=virtiofs;"9p"
	Driver string `json:"driver,omitempty"`

	// ReadOnly keeps the guest from writing. It needs the 9p driver.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
}

// HostDevice is a device of the host that is handed to a guest.
// +kubebuilder:validation:XValidation:rule="has(self.pci) != has(self.usb)",message="a host device is either pci or usb: write one of them"
type HostDevice struct {
	// Name identifies the device in this list.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9_.-]*$`
	Name string `json:"name"`

	// PCI is the address that lspci -D shows, such as "0000:01:00.0".
	// +optional
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9a-fA-F]{4}:[0-9a-fA-F]{2}:[01][0-9a-fA-F][.][0-7]$')",message="write the address as lspci -D shows it, such as \"0000:01:00.0\""
	PCI string `json:"pci,omitempty"`

	// USB names a device by the IDs that lsusb shows.
	// +optional
	USB *USBDevice `json:"usb,omitempty"`
}

// USBID is a USB vendor or product ID.
// +kubebuilder:validation:MaxLength=6
// +kubebuilder:validation:XValidation:rule="self.matches('^(0x)?[0-9a-fA-F]{4}$')",message="write four hexadecimal digits in quotes, such as \"046d\""
type USBID string

// USBDevice names a USB device of the host.
type USBDevice struct {
	// Vendor is the vendor ID, such as "046d".
	Vendor USBID `json:"vendor"`

	// Product is the product ID, such as "c52b".
	Product USBID `json:"product"`
}
