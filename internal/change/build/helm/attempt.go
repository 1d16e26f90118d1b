package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
)

// stage is how far an attempt got.
type stage int

const (
	templating stage = iota
	parsing
	done
)

type cause int

const (
	// badChart is for what no value could mend.
	badChart cause = iota
	schemaViolation
	// refusal is a call of fail, and valueRequired one of required.
	refusal
	valueRequired
	templateError
	badManifest
	// patchMisfit is for a patch that does not suit the objects, and badPatch for one that suits none.
	patchMisfit
	badPatch
)

// problem is a reason for Helm to stop.
type problem struct {
	cause   cause
	message string
}

// attempt is one pass through Helm's steps, on one guess at what is unknown. Where something is, it goes on past the
// problems that it can, since they may rest on the guess.
type attempt struct {
	*renderer
	guess guess
	dice  dice

	stage    stage
	problems []problem
	gaps     []string
	// schemaUnsure is set if the schema refused only what is unknown.
	schemaUnsure   bool
	unknownLookups []question

	// checks counts the calls of required, which a value may turn on without any other effect.
	checks    int
	subcharts []string
	crds      []string
	files     map[string]string
	objects   []*object
}

func (r *renderer) newAttempt(g guess) *attempt {
	return &attempt{renderer: r, guess: g, dice: dice{throw: g.throw, now: r.Now, calls: map[build.Key]int{}}}
}

// try renders the release's objects.
func (r *renderer) try(g guess) (*attempt, error) {
	a := r.newAttempt(g)
	if err := a.template(r.guessValues(g), r.Release, !r.SkipSchema); err != nil || a.stage < parsing {
		return a, err
	}
	a.parse()
	return a, nil
}

func (a *attempt) stop(c cause, err error) { a.problems = append(a.problems, problem{c, err.Error()}) }

// isUnsure reports whether anything unknown has had a part so far.
func (a *attempt) isUnsure() bool {
	return len(a.values.unknown)+len(a.values.hidden)+len(a.unknownLookups) > 0
}

// template takes Helm's steps up to the text of the manifests.
func (a *attempt) template(set map[string]any, options common.ReleaseOptions, validate bool) error {
	c := clone(a.chart.root)
	c.Metadata.Version = cmp.Or(a.ChartVersion, c.Metadata.Version)
	capabilities, values, err := a.prepare(c, set, options)
	if err != nil {
		a.stop(badChart, err)
		return nil
	}
	if validate {
		if err := a.validate(c, nil, values["Values"].(common.Values)); err != nil || len(a.problems) > 0 && !a.isUnsure() {
			return err
		}
	}
	if wanted := c.Metadata.KubeVersion; wanted != "" && !a.AnyKubeVersion && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		a.stop(badChart, fmt.Errorf("the chart requires kubeVersion %s, and Kubernetes is %s", wanted, capabilities.KubeVersion.Version))
		return nil
	}

	funcs := a.dice.funcs()
	maps.Copy(funcs, map[string]any{"lookup": a.lookup, "fail": a.fail, "required": a.required})
	switch a.files, err = (engine.Engine{CustomTemplateFuncs: funcs}).RenderWithContext(context.Background(), c, values); {
	case err == nil:
		a.stage = parsing
	case strings.HasPrefix(err.Error(), "parse error"):
		a.stop(badChart, err)
	case !strings.Contains(err.Error(), errRefused.Error()):
		a.stop(templateError, err)
	}
	return nil
}

// prepare resolves the dependencies of a chart, and returns what its templates are given.
func (a *attempt) prepare(c *chartv2.Chart, set map[string]any, options common.ReleaseOptions) (*common.Capabilities, common.Values, error) {
	if err := chartutil.ProcessDependencies(c, set); err != nil {
		return nil, nil, err
	}
	for _, member := range family(c) {
		a.subcharts = append(a.subcharts, member.ChartFullPath())
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.HelmVersion.Version = a.Helm.Version
	if a.KubeVersion != "" {
		parsed, err := common.ParseKubeVersion(a.KubeVersion)
		if err != nil {
			return nil, nil, err
		}
		// Against a cluster, Helm compares the version with its vendor's suffix.
		capabilities.KubeVersion = common.KubeVersion{Version: parsed.Version, Major: parsed.Major, Minor: parsed.Minor}
	}
	if len(a.APIVersions) > 0 {
		capabilities.APIVersions = a.APIVersions
	}
	if !a.SkipCRDs {
		for _, crd := range c.CRDObjects() {
			file, err := a.chart.crdFile(crd)
			if err != nil {
				return nil, nil, err
			}
			for _, other := range file.others {
				if !capabilities.APIVersions.Has(other.APIVersion) {
					return nil, nil, fmt.Errorf("%s holds the kind %q of %q, which the cluster does not serve", crd.Filename, other.Kind, other.APIVersion)
				}
			}
			a.crds, capabilities.APIVersions = append(a.crds, file.key), append(slices.Clip(capabilities.APIVersions), file.apiVersions...)
		}
	}
	values, err := util.ToRenderValuesWithSchemaValidation(c, set, options, capabilities, true)
	if err == nil && a.Helm.KeepsNulls {
		restoreNulls(c, nil, set, values["Values"].(common.Values))
	}
	return capabilities, values, err
}

// errRefused ends the templates at a problem that is noted already.
var errRefused = errors.New("the chart has refused its values")

// maxRefusals ends a template that relies on fail to leave a loop.
const maxRefusals = 100

func (a *attempt) refuse(c cause, message string) error {
	a.problems = append(a.problems, problem{c, message})
	if (a.isUnsure() || a.Task != renderRelease) && len(a.problems) < maxRefusals {
		return nil
	}
	return errRefused
}

func (a *attempt) fail(message string) (string, error) { return "", a.refuse(refusal, message) }

func (a *attempt) required(message string, value any) (any, error) {
	if a.checks++; value != nil && value != "" {
		return value, nil
	}
	return a.guess.text(a.values.newStandIn("a value that the chart requires")), a.refuse(valueRequired, message)
}
