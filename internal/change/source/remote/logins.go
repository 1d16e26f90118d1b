package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"helm.sh/helm/v4/pkg/helmpath"
	"sigs.k8s.io/yaml"
)

// repositoryLogin is an entry that `helm repo add` has made. Its pass_credentials_all is not honoured.
type repositoryLogin struct {
	URL                   string `json:"url"`
	Username              string `json:"username"`
	Password              string `json:"password"`
	CertFile              string `json:"certFile"`
	KeyFile               string `json:"keyFile"`
	CAFile                string `json:"caFile"`
	InsecureSkipTLSVerify bool   `json:"insecure_skip_tls_verify"`

	to        endpoint
	folder    string
	tlsConfig func() (*tls.Config, error)
}

// readHelmFile returns nothing for a file that is not there.
func readHelmFile(variable, name string) (content []byte, location string, err error) {
	if location = os.Getenv(variable); location == "" {
		// Without a home, it is within the working folder, which the change may have written.
		if location = helmpath.ConfigPath(name); !filepath.IsAbs(location) {
			return nil, location, nil
		}
	}
	if content, err = os.ReadFile(location); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return content, location, err
}

func readRepositoryLogins() ([]*repositoryLogin, error) {
	content, location, err := readHelmFile("HELM_REPOSITORY_CONFIG", "repositories.yaml")
	if err != nil {
		return nil, err
	}
	var file struct {
		Repositories []repositoryLogin `json:"repositories"`
	}
	if yaml.Unmarshal(content, &file) != nil {
		return nil, fmt.Errorf("%s is not valid", location) // The parser's words may quote a password.
	}
	var logins []*repositoryLogin
	for _, login := range file.Repositories {
		if u, err := url.Parse(login.URL); err == nil {
			login.to, login.folder, login.tlsConfig = endpointOf(u), strings.TrimRight(u.Path, "/")+"/", sync.OnceValues(login.readTLSConfig)
			logins = append(logins, &login)
		}
	}
	return logins, nil
}

// loginFor returns the entry of a repository, or else of the nearest one above it, or else nil.
func loginFor(logins []*repositoryLogin, repository *url.URL) *repositoryLogin {
	var nearest *repositoryLogin
	for _, login := range logins {
		covers := login.to == endpointOf(repository) && strings.HasPrefix(path.Clean("/"+repository.Path)+"/", login.folder)
		if covers && (nearest == nil || len(login.folder) > len(nearest.folder)) {
			nearest = login
		}
	}
	return nearest
}

func (l *repositoryLogin) isAnonymous() bool {
	return l == nil || l.Username == "" && l.Password == "" && l.CertFile == ""
}

// readTLSConfig returns nil for an entry that has no settings.
func (l *repositoryLogin) readTLSConfig() (*tls.Config, error) {
	if l.CAFile == "" && l.CertFile == "" && !l.InsecureSkipTLSVerify {
		return nil, nil
	}
	settings := &tls.Config{InsecureSkipVerify: l.InsecureSkipTLSVerify}
	if l.CAFile != "" {
		authorities, err := os.ReadFile(l.CAFile)
		if err != nil {
			return nil, err
		}
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no certificate", l.CAFile)
		}
	}
	if l.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(l.CertFile, l.KeyFile)
		if err != nil {
			return nil, err
		}
		settings.Certificates = []tls.Certificate{certificate}
	}
	return settings, nil
}

// registryLogins returns the caller's logins to a registry, Helm's before Docker's, and why any could not be read.
func (c *Client) registryLogins(ctx context.Context, registry name.Registry) ([]authn.Authenticator, error) {
	return c.registries.logins.Do(ctx, registry.RegistryStr(), func() ([]authn.Authenticator, error) {
		var (
			logins []authn.Authenticator
			err    error
			done   = make(chan struct{})
		)
		go func() { // A credential helper is a program that may wait for a prompt, and takes no context.
			defer close(done)
			logins, err = readRegistryLogins(registry)
		}()
		ctx, cancel := context.WithTimeout(ctx, defaultPatience)
		defer cancel()
		select {
		case <-done:
			return logins, err
		case <-ctx.Done():
			return nil, errors.New("a credential helper did not answer")
		}
	})
}

func readRegistryLogins(registry name.Registry) (logins []authn.Authenticator, failure error) {
	if registry.RegistryStr() == "registry-1.docker.io" {
		registry, _ = name.NewRegistry(name.DefaultRegistry)
	}
	for tool, read := range []func(authn.Resource) (authn.Authenticator, error){readHelmLogin, authn.DefaultKeychain.Resolve} {
		if login, err := read(registry); err != nil {
			// The error is left out, as it may quote the login.
			failure = fmt.Errorf("the logins of %s cannot be read", []string{"Helm", "Docker"}[tool])
		} else if login != authn.Anonymous {
			logins = append(logins, login)
		}
	}
	return logins, failure
}

func readHelmLogin(registry authn.Resource) (authn.Authenticator, error) {
	content, _, err := readHelmFile("HELM_REGISTRY_CONFIG", "registry/config.json")
	if err != nil || len(content) == 0 {
		return authn.Anonymous, err
	}
	file, err := config.LoadFromReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	key := registry.RegistryStr()
	if key == name.DefaultRegistry {
		key = authn.DefaultAuthKey
	}
	stored, err := file.GetAuthConfig(key)
	login := authn.AuthConfig{Username: stored.Username, Password: stored.Password, IdentityToken: stored.IdentityToken}
	if err != nil || login == (authn.AuthConfig{}) {
		return authn.Anonymous, err
	}
	return authn.FromConfig(login), nil
}
