// Package pki issues the short-lived certificates that the lab's servers and their clients use.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// The names that Kubernetes gives the parts of an Identity, in Secrets and in folders.
const (
	CAFile   = "ca.crt"
	CertFile = "tls.crt"
	KeyFile  = "tls.key"
)

// Authority signs certificates.
type Authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// Identity is a certificate with its key and its authority's certificate, all as PEM.
type Identity struct {
	CA, Cert, Key []byte
}

// NewAuthority makes an authority that nobody trusts yet.
func NewAuthority(name string) (*Authority, error) {
	return sign(&x509.Certificate{
		Subject:  pkix.Name{CommonName: name},
		IsCA:     true,
		KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// Issue makes an identity that is good for a client, and for a server at any of the given addresses or DNS names.
func (a *Authority) Issue(commonName string, serverNames ...string) (Identity, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: commonName},
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range serverNames {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	leaf, err := sign(template, a)
	if err != nil {
		return Identity{}, err
	}
	key, err := x509.MarshalECPrivateKey(leaf.key)
	if err != nil {
		return Identity{}, err
	}
	return Identity{
		CA:   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.cert.Raw}),
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: leaf.cert.Raw}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key}),
	}, nil
}

// sign makes a key and certifies it: by the issuer, or by itself if there is none.
func sign(template *x509.Certificate, issuer *Authority) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &Authority{cert: template, key: key}
	}
	template.BasicConstraintsValid = true
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.cert, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return &Authority{cert: cert, key: key}, err
}

// Data is the identity as the data of a Secret.
func (i Identity) Data() map[string][]byte {
	return map[string][]byte{CAFile: i.CA, CertFile: i.Cert, KeyFile: i.Key}
}

// Save writes the identity's three files to a folder.
func (i Identity) Save(dir string) error {
	err := os.MkdirAll(dir, 0o755)
	for name, content := range i.Data() {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return err
}

// Load reads what Save wrote.
func Load(dir string) (Identity, error) {
	ca, caErr := os.ReadFile(filepath.Join(dir, CAFile))
	cert, certErr := os.ReadFile(filepath.Join(dir, CertFile))
	key, keyErr := os.ReadFile(filepath.Join(dir, KeyFile))
	return Identity{CA: ca, Cert: cert, Key: key}, errors.Join(caErr, certErr, keyErr)
}

// SaveNew makes a new authority and saves one identity per name under dir, each good for a server at address.
func SaveNew(dir, address string, names ...string) error {
	return SaveNewFor(dir, []string{address}, names...)
}

// SaveNewFor is SaveNew for a server with several addresses.
func SaveNewFor(dir string, addresses []string, names ...string) error {
	authority, err := NewAuthority("lab")
	if err != nil {
		return err
	}
	for _, name := range names {
		identity, err := authority.Issue(name, addresses...)
		if err != nil {
			return err
		}
		if err := identity.Save(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
