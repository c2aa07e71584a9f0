package testbed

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

// Certificate is the paths of a self-signed certificate for 127.0.0.1, which
// serves as authority, server and client.
type Certificate struct {
	Cert, Key string
	// Both holds the key and then the certificate.
	Both string
}

// NewCertificate writes server.crt, server.key and server.pem in dir.
func NewCertificate(dir string) (Certificate, error) {
	c := Certificate{filepath.Join(dir, "server.crt"), filepath.Join(dir, "server.key"), filepath.Join(dir, "server.pem")}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return c, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "testbed"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	signed, signErr := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	certText := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	keyText := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
	return c, errors.Join(signErr, keyErr, os.WriteFile(c.Cert, certText, 0o600), os.WriteFile(c.Key, keyText, 0o600),
		os.WriteFile(c.Both, append(keyText, certText...), 0o600))
}
