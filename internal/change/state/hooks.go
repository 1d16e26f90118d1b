package state

import (
	"slices"
	"strings"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"
)

func hookList(o *Object, annotation string) []string {
	return strings.FieldsFunc(strings.ToLower(o.Manifest.GetAnnotations()[annotation]), func(r rune) bool { return r == ',' || r == ' ' })
}

// RunsFirst reports whether an object is a hook that Helm runs before it applies the rest of the release.
func (a *Applier) RunsFirst(o *Object) bool {
	if !o.Hook {
		return false
	}
	event := helmrelease.HookPreInstall
	if a.Release.Revision > 0 {
		event = helmrelease.HookPreUpgrade
	}
	return slices.Contains(hookList(o, helmrelease.HookAnnotation), event.String())
}

// IsRemade reports whether an object is a hook that stays once it has run, and that Helm deletes in order to run it again. Helm spares a CRD.
func IsRemade(o *Object) bool {
	if !o.Hook || o.Is(KindCRD) {
		return false
	}
	policies := hookList(o, helmrelease.HookDeleteAnnotation)
	return len(policies) == 0 ||
		(slices.Contains(policies, helmrelease.HookBeforeHookCreation.String()) && !slices.Contains(policies, helmrelease.HookSucceeded.String()))
}
