package convert

import (
	"cmp"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/giturl"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// sourceRef is the ref of a GitRepository or an OCIRepository.
type sourceRef struct {
	Commit string `json:"commit"`
	Digest string `json:"digest"`
	Name   string `json:"name"`
	SemVer string `json:"semver"`
	Tag    string `json:"tag"`
	Branch string `json:"branch"`
}

func (o *fluxObject) addRepositories(out *model.FluxObject) {
	out.Interval, _ = time.ParseDuration(o.Spec.Interval) // The schema has checked it.
	add := func(address, ref string) {
		ref = strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
		out.Repositories = append(out.Repositories, giturl.Canonical(address)+"#"+ref)
	}
	if ref := o.Spec.Ref; o.Spec.URL != "" {
		// These are in source-controller's order of precedence.
		add(o.Spec.URL, cmp.Or(ref.Commit, ref.Digest, ref.Name, ref.SemVer, ref.Tag, ref.Branch))
	}
	if origin := o.Status.Artifact.Metadata["org.opencontainers.image.source"]; origin != "" {
		ref, _, _ := strings.Cut(out.OriginRevision, "@")
		add(origin, ref)
	}
}
