package image

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/providerlibvirt/provider-libvirt/internal/netguard"
)

// Describe gives a URL without its login, query and fragment, any of which may be a secret.
func Describe(rawURL string) string {
	address, err := url.Parse(rawURL)
	if err != nil {
		return "the URL"
	}
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

// explain turns what a client library reports into a cause and a remedy.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if denied, ok := errors.AsType[*netguard.DeniedError](err); ok {
		return Unusable("%v: serve the image from another address", denied)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; for a private CA, put ca.crt in the Secret of credentialsSecretRef", untrusted)
	}
	if socket, ok := errors.AsType[*net.OpError](err); ok && socket.Source != nil {
		// The local port would make each failure look new.
		return socket.Err
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

var (
	urlLogin = regexp.MustCompile(`://[^/\s"]*@`)
	urlQuery = regexp.MustCompile(`\?[^\s"]+`)
)

// minSecretLength keeps a password such as "a" from blanking every message.
const minSecretLength = 4

// hider gives a function that takes secrets out of an error, since libraries quote URLs and servers' answers.
func hider(address *url.URL, credentials map[string][]byte) func(error) error {
	password, _ := address.User.Password()
	secrets := []string{password, address.User.Username()}
	for _, key := range []string{keyPassword, keyToken, keyAccessKeyID, keySecretAccessKey} {
		secrets = append(secrets, strings.TrimSpace(credential(credentials, key)))
	}
	return func(err error) error {
		text := urlQuery.ReplaceAllString(urlLogin.ReplaceAllString(err.Error(), "://"), "")
		for _, secret := range secrets {
			if len(secret) >= minSecretLength {
				text = strings.ReplaceAll(text, secret, "[hidden]")
			}
		}
		if IsUnusable(err) {
			return &UnusableError{Reason: text}
		}
		return errors.New(text)
	}
}
