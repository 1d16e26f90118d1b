package predict

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/fluxverify/kubectl-fluxverify/internal/cause"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// operatorGroup is the Flux Operator's, whose objects apply others of any kind, anywhere.
const operatorGroup = "fluxcd.controlplane.io"

// provider is a part of the change that may make objects which no build shows. makes errs on the side of yes, which turns a failure into a warning.
type provider struct {
	ref, by model.Ref
	makes   func(missing model.Ref) bool
}

// What a custom kind makes is not written anywhere, and these go by how such kinds are named.
var (
	onlyConfigures = regexp.MustCompile(`(?:Monitor|Rule|Probe|ScrapeConfig|Dashboard|NetworkPolicy|Route|Middleware|Endpoint|Autoscaler|Issuer|Store)$`)
	makesSecrets   = regexp.MustCompile(`Secret|^Certificate$`)
)

func isSecret(ref model.Ref) bool { return ref.Is(state.KindSecret) }

// hidesObjects reports whether an applier may bring more to this cluster than its build shows.
func hidesObjects(a *state.Applier) bool {
	switch {
	case a.Remote || (a.Live != nil && errors.Is(a.Err, state.ErrNoSource)):
		return false
	case !a.Builds():
		return true
	}
	return a.Release != nil && len(a.Result.Gaps) > 0 && slices.ContainsFunc(a.Values, isSecret)
}

func (c *checker) findProviders() {
	for _, a := range state.Sorted(c.To.Appliers) {
		if c.Rebuilds(a) && hidesObjects(a) && c.Removed[a.Upstream()] == nil {
			p := provider{ref: a.Ref, makes: func(missing model.Ref) bool {
				return a.Release == nil || missing.Namespace == "" || missing.Namespace == a.Release.Namespace
			}}
			if parent := c.To.Parent(a.Ref); parent != nil {
				p.by = parent.Ref
			}
			c.providers = append(c.providers, p)
		}
	}
	for _, change := range c.Changes {
		if makes := madeBy(change); makes != nil && c.Change(change.Ref) == change && !change.IsOfMetadata() {
			c.providers = append(c.providers, provider{change.Ref, change.By, makes})
		}
	}
}

// madeBy is for what an operator makes of a custom resource, and what a program makes with a new role.
func madeBy(change *state.Change) func(missing model.Ref) bool {
	inReach := func(missing model.Ref) bool { return change.Namespace == "" || change.Namespace == missing.Namespace }
	switch {
	case change.Group == operatorGroup:
		return func(model.Ref) bool { return true }
	case change.Group == rbacv1.GroupName && strings.HasSuffix(change.Kind, "Role") && change.Before == nil:
		role := state.Known[rbacv1.ClusterRole](change.Object.Object)
		return func(missing model.Ref) bool {
			resource, _ := meta.UnsafeGuessKindToResource(state.GroupKind(missing).WithVersion(""))
			return role != nil && inReach(missing) && covered(role.Rules, state.Action{Request: model.Request{Verb: "create", Resource: resource.GroupResource()}})
		}
	case !state.IsCustom(change.Group) || strings.HasSuffix(change.Group, ".toolkit.fluxcd.io") || change.Group == state.GatewayGroup || onlyConfigures.MatchString(change.Kind):
		return nil
	case makesSecrets.MatchString(change.Kind):
		return func(missing model.Ref) bool { return inReach(missing) && isSecret(missing) }
	}
	return func(missing model.Ref) bool {
		if missing.Is(state.KindCRD) {
			return change.Before == nil && change.Group != missing.Name
		}
		return inReach(missing) && (missing.Is(model.KindExternalArtifact) || !model.KindOf(missing).IsFlux())
	}
}

// unlessProvided softens a fault about a missing object if something else in the change may make that.
// What waits for the stopped applier cannot, as it is never applied.
func (c *checker) unlessProvided(f model.Prediction, missing, stopped model.Ref) model.Prediction {
	f.Missing = missing
	at := slices.IndexFunc(c.providers, func(p provider) bool {
		blocked := stopped.Name != "" && (p.ref == stopped || p.by == stopped || c.WaitsFor(p.by, stopped) || c.WaitsFor(p.ref, stopped))
		return p.ref != f.Subject && !blocked && p.makes(missing)
	})
	if at < 0 {
		return f
	}
	f.Code, f.Title, f.Advice = cause.NotChecked.Name, "it needs what no manifest provides", "Check that a chart or an operator provides it."
	f.Message, f.Evidence, f.Stops = f.Message+", unless "+c.providers[at].ref.String()+" provides it", nil, model.Ref{}
	return f
}
