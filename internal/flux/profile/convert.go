package profile

import (
	"maps"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// The functions here turn the file format into the registry's types. What they
// return is whole only if the validator has no faults.

func (s profileSpec) convert(v *validator, path *field.Path) *Profile {
	v.required(path.Child("name"), s.Name, isName)
	if !slices.Contains(roles, s.Role) {
		v.add(field.NotSupported(path.Child("role"), string(s.Role), roles))
	}
	v.each(path.Child("images"), s.Images, isImage)
	v.each(path.Child("labels"), s.Labels, isLabel)
	v.each(path.Child("parts"), s.Parts, isName)
	v.each(path.Child("ignoredContainers"), s.IgnoredContainers, isName)
	v.each(path.Child("services"), s.Services, isName)
	p := &Profile{
		Name:              s.Name,
		Role:              s.Role,
		Images:            s.Images,
		Labels:            s.Labels,
		Parts:             s.Parts,
		IgnoredContainers: s.IgnoredContainers,
		ActsInParallel:    s.ActsInParallel,
		Default:           s.Default,
		ServesArtifacts:   s.ServesArtifacts,
		ReceivesEvents:    s.ReceivesEvents,
		Services:          s.Services,
	}
	if len(s.Versions) == 0 {
		v.add(field.Required(path.Child("versions"), ""))
	}
	previous := traitsSince{Traits: defaultTraits}
	for i, changes := range s.Versions {
		previous = changes.convert(v, path.Child("versions").Index(i), previous)
		p.versions = append(p.versions, previous)
	}
	for i, probe := range s.ProbePaths {
		p.ProbePaths = append(p.ProbePaths, probe.convert(v, path.Child("probePaths").Index(i)))
	}
	for i, api := range s.APIs {
		p.APIs = append(p.APIs, api.convert(v, path.Child("apis").Index(i), s.Role))
	}
	return p
}

func (s traitsSpec) convert(v *validator, path *field.Path, previous traitsSince) traitsSince {
	next := traitsSince{since: v.version(path.Child("since"), s.Since), Traits: previous.Traits}
	if next.since != nil && previous.since != nil && !next.since.GreaterThan(previous.since) {
		v.add(field.Invalid(path.Child("since"), s.Since, "must be later than the entry before it"))
	}
	change := func(name string, trait, value *string, follows rule) {
		if value != nil {
			v.optional(path.Child(name), *value, follows)
			*trait = *value
		}
	}
	change("electionFlag", &next.ElectionFlag, s.ElectionFlag, isFlag)
	change("noElectionFlag", &next.NoElectionFlag, s.NoElectionFlag, isFlag)
	change("lockName", &next.LockName, s.LockName, isSubdomain)
	change("lockNameFlag", &next.LockNameFlag, s.LockNameFlag, isFlag)
	change("lockNamespace", &next.LockNamespace, s.LockNamespace, isName)
	change("lockNamespaceFlag", &next.LockNamespaceFlag, s.LockNamespaceFlag, isFlag)
	change("kubernetesMin", &next.KubernetesMin, s.KubernetesMin, isVersion)
	change("kubernetesBelow", &next.KubernetesBelow, s.KubernetesBelow, isVersion)
	next.ElectsByDefault = ptr.Deref(s.ElectsByDefault, next.ElectsByDefault)
	next.LockIsConfigMap = ptr.Deref(s.LockIsConfigMap, next.LockIsConfigMap)
	next.ShardsLock = ptr.Deref(s.ShardsLock, next.ShardsLock)
	if s.RetryPeriod != nil {
		period, err := time.ParseDuration(*s.RetryPeriod)
		if err != nil || period <= 0 {
			v.add(field.Invalid(path.Child("retryPeriod"), *s.RetryPeriod, "must be a positive duration such as 2s"))
		}
		next.RetryPeriod.Duration = period
	}
	if next.LockName == "" && (next.LockIsConfigMap || next.ShardsLock) {
		v.add(field.Required(path.Child("lockName"), "lockIsConfigMap and shardsLock need it"))
	}
	return next
}

func (s probePathSpec) convert(v *validator, path *field.Path) ProbePath {
	v.required(path.Child("path"), s.Path, isPath)
	v.optional(path.Child("chartSince"), s.ChartSince, isVersion)
	return ProbePath{Path: s.Path, Since: v.version(path.Child("since"), s.Since), ChartSince: s.ChartSince}
}

func (s apiSpec) convert(v *validator, path *field.Path, role Role) API {
	v.required(path.Child("crd"), s.CRD, isCRD)
	if role == RoleFlux || s.Kind != "" {
		v.required(path.Child("kind"), s.Kind, isCamelCase)
	}
	api := API{CRD: s.CRD, Kind: s.Kind, Since: v.optionalVersion(path.Child("since"), s.Since), Borrowed: s.Borrowed}
	for i, version := range s.Versions {
		api.Versions = append(api.Versions, version.convert(v, path.Child("versions").Index(i)))
	}
	return api
}

func (s apiVersionSpec) convert(v *validator, path *field.Path) APIVersion {
	v.required(path.Child("name"), s.Name, isName)
	return APIVersion{
		Name:      s.Name,
		Since:     v.optionalVersion(path.Child("since"), s.Since),
		RemovedIn: v.optionalVersion(path.Child("removedIn"), s.RemovedIn),
	}
}

func (s releaseSpec) convert(v *validator, path *field.Path) Release {
	release := Release{
		Version:    v.versionOfForm(path.Child("version"), s.Version, isRelease),
		Kubernetes: s.Kubernetes,
		Pins:       make(map[string]*semver.Version, len(s.Controllers)),
	}
	v.versionRange(path.Child("kubernetes"), s.Kubernetes)
	if len(s.Controllers) == 0 {
		v.add(field.Required(path.Child("controllers"), ""))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Controllers)) {
		release.Pins[name] = v.version(path.Child("controllers").Key(name), s.Controllers[name])
	}
	return release
}

func (s minorSpec) convert(v *validator, path *field.Path) announcement {
	a := announcement{
		minor: v.versionOfForm(path.Child("version"), s.Version, isMinor),
		support: Support{
			Min:    v.version(path.Child("kubernetesMin"), s.KubernetesMin),
			Tested: v.versionOfForm(path.Child("kubernetesTested"), s.KubernetesTested, isMinor),
		},
		retiredGates: s.RetiredGates,
	}
	if a.support.Min != nil && a.support.Tested != nil && a.support.Tested.LessThan(MinorOf(a.support.Min)) {
		v.add(field.Invalid(path.Child("kubernetesTested"), s.KubernetesTested, "must not be before kubernetesMin"))
	}
	for i, gate := range s.RetiredGates {
		path := path.Child("retiredGates").Index(i)
		v.required(path.Child("name"), gate.Name, isCamelCase)
		if len(gate.Controllers) == 0 {
			v.add(field.Required(path.Child("controllers"), ""))
		}
	}
	return a
}
