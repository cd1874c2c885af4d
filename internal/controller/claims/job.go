package claims

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providerlibvirt/provider-libvirt/apis/v1alpha1"
	"github.com/providerlibvirt/provider-libvirt/internal/function/compose"
	"github.com/providerlibvirt/provider-libvirt/internal/wake"
	"github.com/providerlibvirt/provider-libvirt/internal/watched"
)

// protectionPolicy is the name of the admission policy in deletion.yaml, and of its binding.
const protectionPolicy = "libvirt-deletion-protection"

// job is one pass over a claim's tasks.
type job struct {
	*taskRunner

	waiter *wake.Waiter
	domain *v1alpha1.Domain
	// namespace is the team's. What is made there belongs to owner, the composite, and goes with it.
	namespace string
	owner     metav1.OwnerReference
	// former are the tasks of the last report, whose objects may have to go.
	tasks, former compose.Tasks
}

// problemError is something that a person must put right.
type problemError struct {
	compose.Condition
}

func (e problemError) Error() string { return e.Message }

func (j job) run(ctx context.Context) (*compose.Report, error) {
	report := &compose.Report{Tasks: j.tasks, Addresses: j.tasks.ServiceAddresses(j.domain.Status)}
	var failures error
	for _, task := range []struct {
		field string
		do    func(context.Context) error
	}{
		{"deletionProtection", j.checkProtection}, {"userDataFrom", j.copyUserData}, {"consoleLogSecretName", j.copyConsoleLog}, {"serviceName", j.writeService},
	} {
		var problem problemError
		switch err := task.do(ctx); {
		case errors.As(err, &problem):
			report.Problems = append(report.Problems, compose.Condition{Reason: problem.Reason, Message: task.field + ": " + problem.Message})
		case kerrors.IsForbidden(err) || kerrors.IsInvalid(err):
			log.FromContext(ctx).V(1).Info("The cluster refuses a claim's object", "field", task.field, "error", err.Error())
			report.Problems = append(report.Problems, compose.Condition{Reason: v1alpha1.ReasonInvalid,
				Message: task.field + ": the cluster refuses the write; lift the quota or policy of this namespace that forbids it, choose another name, or " + askForRules})
		default:
			failures = errors.Join(failures, err)
		}
	}
	if failures != nil {
		return nil, failures
	}
	return report, nil
}

// checkProtection makes sure that the API server has the policy, without which it would delete a protected claim like any other.
func (j job) checkProtection(ctx context.Context) error {
	if !j.tasks.DeletionProtection {
		return nil
	}
	key, binding := client.ObjectKey{Name: protectionPolicy}, &admissionv1.ValidatingAdmissionPolicyBinding{}
	err := errors.Join(j.kube.Get(ctx, key, &admissionv1.ValidatingAdmissionPolicy{}), j.kube.Get(ctx, key, binding))
	denies := binding.Spec.PolicyName == protectionPolicy && slices.Contains(binding.Spec.ValidationActions, admissionv1.Deny)
	if kerrors.IsNotFound(err) || kerrors.IsForbidden(err) || (err == nil && !denies) {
		return problemError{compose.Condition{Reason: compose.ReasonProtectionMissing, Message: "it is not in effect, and the machine can be deleted; " + askForRules}}
	}
	return err
}

// copyUserData gives the Domain a copy of one key of the team's Secret, for as long as that exists.
func (j job) copyUserData(ctx context.Context) error {
	from, owner := j.tasks.UserDataFrom, controllerRef(j.domain, v1alpha1.SchemeGroupVersion.String(), v1alpha1.DomainGroupVersionKind.Kind)
	copyOf := func(from compose.UserDataFrom) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: j.domain.Namespace, Name: from.Copy(j.domain.Name).Name}}
	}
	if former := j.former.UserDataFrom; former.IsSet() && former != from {
		if err := j.remove(ctx, copyOf(former), owner); err != nil {
			return err
		}
	}
	if !from.IsSet() {
		return nil
	}
	source, err := j.secret(ctx, client.ObjectKey{Namespace: j.namespace, Name: from.SecretKeyRef.Name})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if userData, found := source.Data[from.SecretKeyRef.Key]; found {
		return j.writeSecret(ctx, copyOf(from), owner, map[string][]byte{from.Copy(j.domain.Name).Key: userData})
	}
	if err := j.remove(ctx, copyOf(from), owner); err != nil {
		return err
	}
	return problemError{compose.Condition{Reason: v1alpha1.ReasonWaitingForDependency, Message: from.Missing()}}
}

// copyConsoleLog gives the team a copy of the Domain's log. It is empty until there is one.
func (j job) copyConsoleLog(ctx context.Context) error {
	name := j.tasks.ConsoleLogSecretName
	if former := j.former.ConsoleLogSecretName; former != "" && former != name {
		if err := j.remove(ctx, &corev1.Secret{ObjectMeta: j.named(former)}, j.owner); err != nil {
			return err
		}
	}
	if name == "" {
		return nil
	}
	source, text := &corev1.Secret{}, []byte{}
	if err := j.kube.Get(ctx, client.ObjectKey{Namespace: j.domain.Namespace, Name: compose.ConsoleLogSource(j.domain.Name)}, source); client.IgnoreNotFound(err) != nil {
		return err
	}
	if metav1.IsControlledBy(source, j.domain) {
		text = source.Data[v1alpha1.ConsoleLogKey]
	}
	return j.writeSecret(ctx, &corev1.Secret{ObjectMeta: j.named(name)}, j.owner, map[string][]byte{v1alpha1.ConsoleLogKey: text})
}

// writeService keeps a headless Service, with an EndpointSlice for each family. Those belong to the Service, and go with it.
func (j job) writeService(ctx context.Context) error {
	name := j.tasks.ServiceName
	if former := j.former.ServiceName; former != "" && former != name {
		// Without the role the former one was never made.
		if err := j.remove(ctx, &corev1.Service{ObjectMeta: j.named(former)}, j.owner); err != nil && !kerrors.IsForbidden(err) {
			return err
		}
	}
	if name == "" {
		return nil
	}
	service := &corev1.Service{ObjectMeta: j.named(name)}
	if err := j.write(ctx, "Service", service, j.owner, func() { service.Spec.ClusterIP, service.Spec.Selector = corev1.ClusterIPNone, nil }); err != nil {
		return err
	}
	for suffix, family := range map[string]discoveryv1.AddressType{"-libvirt-ipv4": discoveryv1.AddressTypeIPv4, "-libvirt-ipv6": discoveryv1.AddressTypeIPv6} {
		slice := &discoveryv1.EndpointSlice{ObjectMeta: j.named(name + suffix)}
		if err := j.write(ctx, "EndpointSlice", slice, controllerRef(service, corev1.SchemeGroupVersion.String(), "Service"), func() {
			metav1.SetMetaDataLabel(&slice.ObjectMeta, discoveryv1.LabelServiceName, name)
			metav1.SetMetaDataLabel(&slice.ObjectMeta, discoveryv1.LabelManagedBy, v1alpha1.Group)
			slice.AddressType, slice.Endpoints = family, nil
			for _, ip := range j.tasks.ServiceAddresses(j.domain.Status) {
				if ip.Is4() == (family == discoveryv1.AddressTypeIPv4) {
					slice.Endpoints = []discoveryv1.Endpoint{{Addresses: []string{ip.String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}}}
				}
			}
		}); err != nil {
			return err
		}
	}
	return nil
}

func (j job) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: j.namespace, Name: name}
}

// secret reads a Secret, and has its changes wake the Domain. One that is missing is empty.
func (j job) secret(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
	j.waiter.On(wake.Resource(watched.KindSecret, key.Namespace, key.Name))
	return j.secrets.Secret(ctx, key)
}

func (j job) writeSecret(ctx context.Context, secret *corev1.Secret, owner metav1.OwnerReference, data map[string][]byte) error {
	if known, err := j.secret(ctx, client.ObjectKeyFromObject(secret)); err == nil && belongsTo(known, owner) && maps.EqualFunc(known.Data, data, bytes.Equal) {
		return nil
	}
	return j.write(ctx, watched.KindSecret, secret, owner, func() { secret.Data = data })
}

// write makes an object, or changes it if it is the owner's. The API server refuses either if somebody else came first.
func (j job) write(ctx context.Context, kind string, object client.Object, owner metav1.OwnerReference, change func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, j.kube, object, func() error {
		if object.GetUID() != "" && !belongsTo(object, owner) {
			return problemError{compose.Condition{Reason: v1alpha1.ReasonConflict,
				Message: fmt.Sprintf("the %s %q was not made for this machine, and is left as it is; delete it, or choose another name", kind, object.GetName())}}
		}
		object.SetOwnerReferences([]metav1.OwnerReference{owner})
		change()
		return nil
	})
	return err
}

// remove deletes an object if it is still the owner's.
func (j job) remove(ctx context.Context, object client.Object, owner metav1.OwnerReference) error {
	err := j.kube.Get(ctx, client.ObjectKeyFromObject(object), object)
	if err == nil && belongsTo(object, owner) {
		err = j.kube.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
	}
	return client.IgnoreNotFound(err)
}

func controllerRef(owner metav1.Object, apiVersion, kind string) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}
}

// belongsTo compares names and not UIDs, which change when a cluster is restored.
func belongsTo(object client.Object, owner metav1.OwnerReference) bool {
	ref := metav1.GetControllerOfNoCopy(object)
	return ref != nil && ref.APIVersion == owner.APIVersion && ref.Kind == owner.Kind && ref.Name == owner.Name
}
