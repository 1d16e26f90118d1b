package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// registries is what a run has learnt of OCI registries.
type registries struct {
	logins     once.Map[string, []authn.Authenticator]
	challenges once.Map[name.Registry, *transport.Challenge]
	sessions   once.Map[session, http.RoundTripper]
	manifests  once.Map[manifestKey, []byte]
	tags       once.Map[repository, tagList]
	blobs      once.Map[string, []byte]
}

// repository is one in an OCI registry.
type repository struct {
	name.Repository
	// needsTLS is for Helm's client, which unlike go-containerregistry never turns to plain HTTP by itself.
	needsTLS bool
}

// session is a way to be let in to a repository.
type session struct {
	repository repository
	login      authn.Authenticator
	// remembered takes the registry's way of logging in from the cache, which saves a round trip.
	// That is never done with a login, which is to go only where the registry itself says.
	remembered bool
}

// ask puts a question to a repository, with each of the caller's logins and then with none, until it is let in.
// It reports whether it had no login in the end. Its error is an absence if the registry says that the thing is not there.
func (c *Client) ask(ctx context.Context, repo repository, what string, question func(...remote.Option) error) (anonymous bool, err error) {
	host := repo.RegistryStr()
	logins, unread := c.registryLogins(ctx, repo.Registry)
	help := registryHelp(host)
	if unread != nil {
		help = fmt.Sprintf("%v, so %s", unread, help)
	}
	var sessions []session
	for _, login := range logins {
		sessions = append(sessions, session{repo, login, false})
	}
	for _, s := range append(sessions, session{repo, authn.Anonymous, true}, session{repo, authn.Anonymous, false}) {
		var through http.RoundTripper
		if through, err = c.registries.sessions.Do(ctx, s, func() (http.RoundTripper, error) { return c.open(ctx, s) }); err == nil {
			err = question(remote.WithContext(ctx), remote.WithTransport(through))
		}
		anonymous = s.login == authn.Anonymous
		refused, answered := errors.AsType[*transport.Error](err)
		switch {
		case err == nil:
			return anonymous, nil
		case answered && isNotFound(refused):
			return anonymous, absence{fmt.Sprintf("%s has no %s", host, what), anonymous, help}
		case errors.Is(err, errPlainLogin):
			help = fmt.Sprintf("it speaks plain HTTP, over which your login is sent only with --allow-host %s", host)
		case s.remembered, !anonymous && answered && isDenied(refused.StatusCode):
		case answered:
			return anonymous, statusError(host, what, refused.StatusCode, help)
		default:
			return anonymous, describe(ctx, host, err)
		}
	}
	return anonymous, err
}

func registryHelp(host string) string {
	return fmt.Sprintf("log in with `helm registry login %[1]s` or `docker login %[1]s`, or pass --fetch=false to go without it", host)
}

// harborNotFound is what Harbor answers in place of either code of the specification.
const harborNotFound = "NOT_FOUND"

// isNotFound tells a registry's own word from that of a proxy in front of it.
func isNotFound(err *transport.Error) bool {
	return err.StatusCode == http.StatusNotFound && slices.ContainsFunc(err.Errors, func(d transport.Diagnostic) bool {
		return d.Code == transport.ManifestUnknownErrorCode || d.Code == transport.NameUnknownErrorCode || d.Code == harborNotFound
	})
}

var (
	errPlainLogin    = errors.New("a login would be sent in the clear")
	errNotRemembered = errors.New("the registry is not in the cache")
)

func (c *Client) open(ctx context.Context, s session) (http.RoundTripper, error) {
	registry := s.repository.Registry
	host := registry.RegistryStr()
	challenge, err := c.challenge(ctx, registry, s.remembered)
	if err != nil {
		return nil, err
	}
	scheme := "https"
	if challenge.Insecure {
		scheme = "http"
		at := &url.URL{Scheme: scheme, Host: host}
		// Without a port, TLS may be on offer beside it.
		if s.repository.needsTLS && at.Port() != "" {
			return nil, source.Faultf("%s speaks plain HTTP, and no HelmRepository for it sets insecure: true", host)
		}
		// A change can set insecure, so that does not count. The address must be local in itself.
		if plain, _ := name.NewRegistry(host); s.login != authn.Anonymous && plain.Scheme() != scheme && !c.guard.isAllowed(endpointOf(at)) {
			return nil, errPlainLogin
		}
	}
	// go-containerregistry writes http for any registry that might speak it.
	through := roundTripper(func(req *http.Request) (*http.Response, error) {
		out := req.Clone(req.Context())
		if out.URL.Host == host {
			out.URL.Scheme = scheme
		}
		resp, err := c.sender.RoundTrip(out)
		if err == nil {
			resp.Request = req
		}
		return resp, err
	})
	token := &transport.Token{}
	if strings.EqualFold(challenge.Scheme, "bearer") {
		if token, err = transport.Exchange(ctx, registry, s.login, through, []string{s.repository.Scope(transport.PullScope)}, challenge); err != nil {
			return nil, err
		}
		token.Token = cmp.Or(token.AccessToken, token.Token)
	}
	return transport.FromToken(registry, s.login, through, challenge, token)
}

// challenge returns how a registry lets its clients in.
func (c *Client) challenge(ctx context.Context, registry name.Registry, remembered bool) (*transport.Challenge, error) {
	question := fmt.Sprintf("challenge %s://%s", registry.Scheme(), registry.RegistryStr())
	if remembered {
		var challenge transport.Challenge
		if last, ok := c.cache.load(question); !ok || json.Unmarshal(last.Content, &challenge) != nil {
			return nil, errNotRemembered
		}
		return &challenge, nil
	}
	return c.registries.challenges.Do(ctx, registry, func() (*transport.Challenge, error) {
		challenge, err := transport.Ping(ctx, registry, c.sender)
		if err != nil {
			return nil, err
		}
		content, err := json.Marshal(challenge)
		c.cache.store(question, answer{Content: content})
		return challenge, err
	})
}
