package firstboot

import (
	"context"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/bootconfig"
	"github.com/providerlibvirt/provider-libvirt/internal/controller/lifecycle"
	"github.com/providerlibvirt/provider-libvirt/internal/notready"
)

// source is a payload, and the pool that the spec names for it, if any.
type source struct {
	payload bootconfig.Payload
	pool    string
}

// sourceReader collects payloads. After its first error it does nothing.
type sourceReader struct {
	session *lifecycle.Session
	sources []source
	err     error
}

func readSources(ctx context.Context, s *lifecycle.Session, spec v1alpha1.FirstBoot, guest Guest) ([]source, error) {
	r := &sourceReader{session: s}
	if spec == (v1alpha1.FirstBoot{}) && guest.Pooled && !guest.Adopted && len(guest.VolumePools) > 0 {
		spec.CloudInit = &v1alpha1.CloudInit{}
	}
	if cloudInit := spec.CloudInit; cloudInit != nil {
		network := r.read(ctx, "cloudInit.networkConfig", cloudInit.NetworkConfig)
		if r.err == nil && cloudInit.NetworkConfig == nil && (guest.Pooled || cloudInit.ConfigureInterfaces && len(guest.Links) > 0) {
			network, r.err = bootconfig.NetworkConfig(guest.Links)
		}
		payload, err := bootconfig.CloudInit(bootconfig.NoCloud{
			UserData:          r.read(ctx, "cloudInit.userData", cloudInit.UserData),
			MetaData:          r.read(ctx, "cloudInit.metaData", cloudInit.MetaData),
			NetworkConfig:     network,
			VendorData:        r.read(ctx, "cloudInit.vendorData", cloudInit.VendorData),
			InstanceID:        cloudInit.InstanceID,
			DefaultInstanceID: guest.UUID,
			DefaultHostname:   guest.Hostname,
		})
		r.add(source{payload, cloudInit.Pool}, err)
	}
	if ignition := spec.Ignition; ignition != nil {
		payload, err := bootconfig.Ignition(r.read(ctx, "ignition.config", &ignition.Config), ignition.FwCfgName, guest.Arch)
		r.add(source{payload, ignition.Pool}, err)
	}
	if combustion := spec.Combustion; combustion != nil {
		payload, err := bootconfig.Combustion(r.read(ctx, "combustion.script", &combustion.Script), guest.Arch)
		r.add(source{payload, combustion.Pool}, err)
	}
	return r.sources, r.err
}

func (r *sourceReader) read(ctx context.Context, field string, content *v1alpha1.Content) (data []byte) {
	switch {
	case r.err != nil || content == nil:
	case content.SecretKeyRef != nil:
		data, r.err = r.session.SecretKey(ctx, field, *content.SecretKeyRef)
	case content.ConfigMapKeyRef != nil:
		data, r.err = r.session.ConfigMapKey(ctx, field, *content.ConfigMapKeyRef)
	case content.Value != nil:
		data = []byte(*content.Value)
	}
	return data
}

func (r *sourceReader) add(next source, invalid error) {
	if r.err != nil {
		return
	}
	if invalid != nil {
		r.err = notready.Invalid("%v", invalid)
		return
	}
	for _, earlier := range r.sources {
		if name := next.payload.FwCfgName; name != "" && name == earlier.payload.FwCfgName {
			r.err = notready.Invalid("ignition.fwCfgName %s is the entry that carries combustion.script; leave fwCfgName out", name)
		}
	}
	r.sources = append(r.sources, next)
}
