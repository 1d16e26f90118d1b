package predict

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

var quotedName = regexp.MustCompile(`["']([a-z0-9][a-z0-9.:-]*)["']|(?:(?:exceeded|failed) quota:|PriorityClass with name) ([a-z0-9.-]+)`)

// governing returns a test for the objects that may be behind the refusal of another: those that it names, and those that admission goes by unnamed.
func governing(subject model.Ref, message string) func(model.Ref) bool {
	var names []string
	for _, match := range quotedName.FindAllStringSubmatch(message, -1) {
		names = append(names, match[1]+match[2])
	}
	return func(ref model.Ref) bool {
		switch {
		case ref.Kind == "PolicyException":
			return model.DeniedByAdmission(message)
		case ref.Namespace != "" && ref.Namespace != subject.Namespace:
			return false
		case ref.Name != subject.Name && slices.Contains(names, ref.Name):
			return true
		case ref.Kind == "LimitRange":
			return subject.Is(model.KindPod) || subject.Is(model.KindClaim)
		case ref.Is(kindStorageClass):
			return subject.Is(model.KindClaim)
		// A policy may pick namespaces by their labels.
		case ref.Is(state.KindNamespace):
			return subject.Is(model.KindPod) && ref.Name == subject.Namespace && model.DeniedByAdmission(message)
		// Policy engines name their policies in words of their own.
		case (strings.Contains(ref.Kind, "Policy") && !strings.HasSuffix(ref.Kind, "NetworkPolicy")) || strings.HasSuffix(ref.Group, "gatekeeper.sh"):
			return strings.Contains(message, ref.Name)
		}
		return false
	}
}

// isTaken reports whether a Service is refused a node port or an address that another has.
func isTaken(err error) bool { return strings.Contains(err.Error(), "already allocated") }

// holding returns a test for the Services that have today what a refusal says is taken.
func (c *checker) holding(ctx context.Context, message string) func(model.Ref) bool {
	return func(ref model.Ref) bool {
		if !ref.Is(model.KindService) {
			return false
		}
		live, _ := c.Cluster.Get(ctx, ref)
		held := func(spec *corev1.ServiceSpec) bool {
			return spec != nil && (slices.ContainsFunc(spec.ClusterIPs, func(ip string) bool { return strings.Contains(message, strconv.Quote(ip)) }) ||
				slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool {
					return strings.Contains(message, " "+strconv.Itoa(int(p.NodePort))+":")
				}))
		}
		today, _ := state.Decode[corev1.ServiceSpec](live, "spec")
		change := c.Change(ref)
		return held(today) && (c.Removed[ref] != nil || (change != nil && !held(state.Known[corev1.ServiceSpec](change.Object.Object, "spec"))))
	}
}

// mendedByChange finds a policy, a quota or another object that is behind a refusal, and that the change alters in time.
func (c *checker) mendedByChange(ctx context.Context, s *subject, refused *refusal) (model.Ref, bool) {
	behind := governing(s.Ref, refused.err.Error())
	if isTaken(refused.err) {
		behind = c.holding(ctx, refused.err.Error())
	} else if isValidation(refused.err) {
		return model.Ref{}, false
	}
	for _, r := range state.Sorted(c.Removed) {
		// An applier prunes only once it has applied, but a release is uninstalled before it is installed afresh.
		if behind(r.Ref) && (r.Reinstalled != "" || r.By != s.By) && !c.WaitsFor(r.By, s.By) {
			return r.Ref, true
		}
	}
	for _, other := range c.Changes {
		if (other.Before != nil && other.Before.Manifest == nil) || !behind(other.Ref) || (other.IsOfMetadata() && !other.Is(state.KindNamespace)) {
			continue
		} else if c.ArrivesBefore(other.Object, s.Object) {
			return other.Ref, true
		}
		refused.late = other
	}
	return model.Ref{}, false
}
