package controlplane

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	servingCertFile = "serving.crt"
	servingKeyFile  = "serving.key"
	signingKeyFile  = "service-accounts.key"
	tokenFile       = "tokens.csv"
)

// credentials are what a client needs to trust the API server and be trusted by it.
type credentials struct {
	certificate []byte
	adminToken  string
}

func writeCredentials(dir string) (credentials, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return credentials{}, fmt.Errorf("making the serving certificate: %w", err)
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return credentials{}, fmt.Errorf("making the token signing key: %w", err)
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		servingCertFile: certificate,
		servingKeyFile:  key,
		signingKeyFile:  signingKey,
		tokenFile:       []byte(token + ",admin,admin,system:masters\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return credentials{}, err
		}
	}
	return credentials{certificate: certificate, adminToken: token}, nil
}
