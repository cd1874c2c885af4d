package v1alpha1

// ConsoleLogKey is the key of the log in its Secret.
const ConsoleLogKey = "log"

// SecretTypeConsoleLog is the type of that Secret.
const SecretTypeConsoleLog = Group + "/console-log"

// ConsoleLog says where the log of a guest's serial console goes.
type ConsoleLog struct {
	// SecretName is a Secret in the Domain's namespace, which the provider makes. Its key log has the last 64 KiB, as text.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	SecretName string `json:"secretName"`
}
