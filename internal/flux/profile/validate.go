package profile

import (
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// rule lists what is wrong with a value, as the rules of apimachinery do.
type rule func(value string) []string

var (
	isName      rule = validation.IsDNS1123Label
	isSubdomain rule = validation.IsDNS1123Subdomain
	isLabel     rule = validation.IsValidLabelValue

	isFlag      = matching(`^[A-Za-z0-9][\w.-]*$`, "must be a flag's name without its dashes")
	isImage     = matching(`^[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*$`, "must be the end of a repository, without a tag, such as ingress-nginx/controller")
	isCRD       = matching(`^[a-z0-9-]+(\.[a-z0-9-]+){2,}$`, "must be a resource and its group, such as certificates.cert-manager.io")
	isCamelCase = matching(`^[A-Z][A-Za-z0-9]*$`, "must be a name in CamelCase")
	isPath      = matching(`^/\S*$`, "must be a path such as /readyz")
	isRelease   = matching(`^v?\d+\.\d+\.\d+$`, "must be a stable release such as v2.10.0")
	isMinor     = matching(`^v?\d+\.\d+$`, `must be a minor such as "2.10"`)
)

func matching(pattern, message string) rule {
	form := regexp.MustCompile(pattern)
	return func(value string) []string {
		if form.MatchString(value) {
			return nil
		}
		return []string{message}
	}
}

func isVersion(value string) []string {
	if _, err := semver.NewVersion(value); err != nil {
		return []string{`must be a version such as v1.2.3 or "1.22"`}
	}
	return nil
}

func isRange(value string) []string {
	if _, err := semver.NewConstraint(value); err != nil {
		return []string{`must be a range such as ">=1.33.0-0"`}
	}
	return nil
}

// maxFaults keeps the error for a wholly wrong file readable.
const maxFaults = 10

// validator gathers the faults of a document, so that one run reports several.
type validator struct {
	faults field.ErrorList
	// lastRange is the last range that was valid.
	lastRange string
}

func (v *validator) add(fault *field.Error) {
	if len(v.faults) < maxFaults {
		v.faults = append(v.faults, fault)
	}
}

// required reports whether a value is set and follows the rule.
func (v *validator) required(path *field.Path, value string, follows rule) bool {
	if value == "" {
		v.add(field.Required(path, ""))
		return false
	}
	messages := follows(value)
	if len(messages) > 0 {
		v.add(field.Invalid(path, value, strings.Join(messages, "; ")))
	}
	return len(messages) == 0
}

func (v *validator) optional(path *field.Path, value string, follows rule) {
	if value != "" {
		v.required(path, value, follows)
	}
}

func (v *validator) each(path *field.Path, values []string, follows rule) {
	for i, value := range values {
		v.required(path.Index(i), value, follows)
	}
}

// version returns nil only along with a fault.
func (v *validator) version(path *field.Path, value string) *semver.Version {
	version, err := semver.NewVersion(value)
	if err != nil {
		v.required(path, value, isVersion)
		return nil
	}
	return version
}

func (v *validator) optionalVersion(path *field.Path, value string) *semver.Version {
	if value == "" {
		return nil
	}
	return v.version(path, value)
}

// versionOfForm is version for a field that takes only some versions.
func (v *validator) versionOfForm(path *field.Path, value string, form rule) *semver.Version {
	if !v.required(path, value, form) {
		return nil
	}
	return v.version(path, value)
}

// versionRange spares each start the parsing of a range that release after release repeats.
func (v *validator) versionRange(path *field.Path, value string) {
	if (value == "" || value != v.lastRange) && v.required(path, value, isRange) {
		v.lastRange = value
	}
}
