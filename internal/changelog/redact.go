package changelog

import (
	"net/url"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
)

const redacted = "(redacted)"

// redact removes from a resource's snapshot the fields in which people may write a secret.
// It goes by the names of fields, so it holds for any kind that uses the same types.
func redact(object *structpb.Struct) {
	for name, value := range object.GetFields() {
		switch name {
		case "value", "xml", "cmdline", "dnsmasqOptions":
			object.Fields[name] = structpb.NewStringValue(redacted)
		case "url":
			object.Fields[name] = structpb.NewStringValue(redactURL(value.GetStringValue()))
		case "annotations":
			redactAnnotations(value.GetStructValue())
		default:
			redact(value.GetStructValue())
			for _, item := range value.GetListValue().GetValues() {
				redact(item.GetStructValue())
			}
		}
	}
}

// redactAnnotations keeps the values of Crossplane's annotations and this provider's. Tools such as kubectl copy the whole spec into theirs.
func redactAnnotations(annotations *structpb.Struct) {
	for key := range annotations.GetFields() {
		if !strings.HasPrefix(key, "crossplane.io/") && !strings.HasPrefix(key, v1alpha1.Group+"/") {
			annotations.Fields[key] = structpb.NewStringValue(redacted)
		}
	}
}

// redactURL leaves out a login, a query and a fragment.
func redactURL(text string) string {
	address, err := url.Parse(text)
	if err != nil {
		return redacted
	}
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}
