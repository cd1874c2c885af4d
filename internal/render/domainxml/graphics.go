package domainxml

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"libvirt.org/go/libvirtxml"

	"github.com/providerlibvirt/provider-libvirt/internal/drift"
)

const (
	maxVNCPassword = 8
	videoVGA       = "vga"
)

func (r *renderer) graphics() error {
	spec, devices, arch := r.Spec.Graphics, r.domain.Devices, platforms[r.Hardware.Arch]
	video := r.Hardware.Video
	if spec != nil {
		for _, other := range []string{"vnc", "spice"} {
			if spec.Type == "none" || r.Adopted && other != spec.Type && find(r.Defined, graphicsOfType(spec.Type)) == nil {
				r.absent = append(r.absent, graphicsOfType(other))
			}
		}
	}
	if spec != nil && spec.Type != "none" {
		display, err := r.display()
		if err != nil {
			return err
		}
		devices.Graphics = []libvirtxml.DomainGraphic{display}
		if !r.Adopted {
			video = videoVGA
			devices.Inputs = []libvirtxml.DomainInput{{Type: "tablet", Bus: "usb"}}
			if !arch.x86 {
				// Only a PC comes with a keyboard and a USB controller.
				video = busVirtio
				devices.Inputs = []libvirtxml.DomainInput{{Type: "tablet", Bus: busVirtio}, {Type: "keyboard", Bus: busVirtio}}
			}
		}
	}
	if r.Spec.Video != nil {
		video = r.Spec.Video.Model
	}
	if video != "" {
		devices.Videos = []libvirtxml.DomainVideo{{Model: libvirtxml.DomainVideoModel{Type: video}}}
	}
	return nil
}

// dropDefaultVideo lets a card that a patch added take the place of the one that the spec did not ask for.
func (r *renderer) dropDefaultVideo() {
	asked := r.Spec.Video != nil || r.Spec.Graphics != nil && r.Spec.Graphics.Type != "none"
	if cards := Devices(r.XML, "video"); r.Hardware.Video != "" && !asked && len(cards) > 1 {
		cards[0].Parent().RemoveChild(cards[0])
	}
}

func graphicsOfType(kind string) string {
	return "devices/graphics[@type='" + kind + "']"
}

func (r *renderer) display() (libvirtxml.DomainGraphic, error) {
	spec, password := r.Spec.Graphics, r.GraphicsPassword
	if ref := spec.PasswordSecretRef; ref != nil {
		source := fmt.Sprintf("the graphics password in key %q of Secret %s", ref.Key, ref.Name)
		switch {
		case password == "" || !utf8.ValidString(password) || strings.ContainsFunc(password, unicode.IsControl):
			return libvirtxml.DomainGraphic{}, fmt.Errorf("%s must be one line of text, and not empty", source)
		case spec.Type == "vnc" && len(password) > maxVNCPassword:
			return libvirtxml.DomainGraphic{}, fmt.Errorf("%s is longer than the %d characters that VNC takes: shorten it, or use spice", source, maxVNCPassword)
		}
	}

	listen, port, autoPort := cmp.Or(spec.Listen, "127.0.0.1"), 0, "yes"
	if own := find(r.Defined, graphicsOfType(spec.Type)); r.Adopted && own != nil {
		listen, autoPort = cmp.Or(spec.Listen, drift.Value(own, "@listen")), drift.Value(own, "@autoport")
	}
	if spec.Port != nil {
		port, autoPort = int(*spec.Port), "no"
	}
	var listeners []libvirtxml.DomainGraphicListener
	if listen != "" {
		listeners = []libvirtxml.DomainGraphicListener{{Address: &libvirtxml.DomainGraphicListenerAddress{Address: listen}}}
	}
	if spec.Type == "vnc" {
		return libvirtxml.DomainGraphic{VNC: &libvirtxml.DomainGraphicVNC{
			Port: port, AutoPort: autoPort, Listen: listen, Listeners: listeners, Passwd: password,
		}}, nil
	}
	return libvirtxml.DomainGraphic{Spice: &libvirtxml.DomainGraphicSpice{
		Port: port, AutoPort: autoPort, Listen: listen, Listeners: listeners, Passwd: password,
	}}, nil
}
