package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

const tryLater = "try again, or pass --fetch=false to go without it"

// refusal is the guard's answer about a new host.
type refusal struct {
	to  endpoint
	why string
}

func (r refusal) Error() string {
	return fmt.Sprintf("%s is a new host, and %s; if you trust it, pass --allow-host %s", r.to, r.why, r.to)
}

// Is keeps a refusal from being remembered, as the host may yet be trusted.
func (refusal) Is(target error) bool { return target == once.ErrAskAgain }

// hostError says what went wrong with a host, and what would help.
type hostError struct{ host, what, help string }

func (e hostError) Error() string { return fmt.Sprintf("%s %s; %s", e.host, e.what, e.help) }

// describe turns whatever a library made of a failed request into an error that is fit to show.
func describe(ctx context.Context, host string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if fault, ok := errors.AsType[source.Fault](err); ok {
		return fault
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused
	}
	if described, ok := errors.AsType[hostError](err); ok {
		return described
	}
	return hostError{host, "gave an answer that cannot be used: " + cause(err), tryLater}
}

func connectionError(to endpoint, err error) error {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		// A registry may be tried without TLS too, and what comes of that says more than this.
		return errors.New("it does not speak TLS")
	}
	help := tryLater
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		help = "add its authority to this machine's certificates, or pass --fetch=false to go without it"
	}
	return hostError{to.String(), "cannot be reached: " + cause(err), help}
}

// statusError leaves out the body of an answer, which may repeat what was sent.
func statusError(host, what string, status int, login string) error {
	answer := strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
	switch {
	case isDenied(status):
		return hostError{host, fmt.Sprintf("asks for a login that may read %s (%s)", what, answer), login}
	case status == http.StatusTooManyRequests:
		return hostError{host, fmt.Sprintf("limits the rate of requests (%s)", answer), "try again later, " + login}
	default:
		return hostError{host, fmt.Sprintf("answered %s for %s", answer, what), "check the address, " + tryLater}
	}
}

func isDenied(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// absence is a host's word that something is not there.
type absence struct {
	message   string
	anonymous bool
	// login says how to log in to the host.
	login string
}

func (a absence) Error() string { return a.message }

// judge turns an absence into a fault, unless Flux may get another answer than we have.
func (c *Client) judge(err error, fluxLogsIn bool) error {
	switch absent, ok := errors.AsType[absence](err); {
	case !ok:
		return err
	case c.disabled:
		return fmt.Errorf("%s, as far as the cache knows: %w", absent.message, source.ErrFetchDisabled)
	case fluxLogsIn && absent.anonymous:
		return fmt.Errorf("%s without a login, but Flux has one; %s", absent.message, absent.login)
	default:
		return source.Fault{Message: absent.message}
	}
}

func notCached(what string) error {
	return fmt.Errorf("%s is not in the cache: %w", what, source.ErrFetchDisabled)
}

// cause returns the first line of an error, without what may be secret.
func cause(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("%.300s", redact(line))
}

var secretsOfURL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://)[^/\s]*@|\?[^\s"]+`) })

// redact removes the logins and queries of the URLs in a text.
func redact(text string) string { return secretsOfURL().ReplaceAllString(text, "$1") }
