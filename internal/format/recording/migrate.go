package recording

import (
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// storedEntry is an Entry of any version.
type storedEntry struct {
	Reading *struct {
		model.Snapshot
		// Waited is where version 1 kept the objects of a wait.
		Waited *model.Objects `json:"objects"`
	} `json:"look"`
	End *End `json:"end"`
}

func (e storedEntry) migrate(version int) Entry {
	if e.Reading == nil {
		return Entry{End: e.End}
	}
	s := &e.Reading.Snapshot
	if version == 1 {
		s.Objects = ptr.Deref(e.Reading.Waited, s.Objects)
		addGroups(s)
	}
	return Entry{Reading: s, End: e.End}
}

// waiveDeniedLists keeps the verdict of a preflight of Flux that could not list Flux's objects. Up to version 2 that only warned.
func waiveDeniedLists(s *model.Snapshot, want *expect.Expectations) {
	if want.Upgrade != nil && want.Upgrade.Kubernetes == "" && want.Managed == nil && !want.Strict {
		s.Objects.Listings = slices.DeleteFunc(s.Objects.Listings, func(listing model.Listing) bool { return listing.Err.Has(model.Forbidden) })
	}
}

// addGroups completes the references of version 1, which knew a kind by its name alone.
func addGroups(s *model.Snapshot) {
	var refs []*model.Ref
	objects := s.FluxObjects()
	for i := range s.OtherRoots.Value {
		objects = append(objects, &s.OtherRoots.Value[i])
	}
	for _, o := range objects {
		refs = append(refs, &o.Ref, &o.Source)
		for i := range o.DependsOn {
			refs = append(refs, &o.DependsOn[i])
		}
		for _, deployment := range o.Deployments {
			namespace, name, _ := strings.Cut(deployment, "/")
			o.Inventory = new(append(o.Entries(), model.Entry{Ref: model.KindDeployment.Ref(namespace, name), Version: "v1"}))
		}
	}
	for i := range s.Objects.Listings {
		refs = append(refs, &s.Objects.Listings[i].Of)
	}
	for _, lists := range s.Objects.Workloads {
		for i := range lists.Owners.Value {
			refs = append(refs, &lists.Owners.Value[i].AppliedBy)
		}
	}
	for _, ref := range refs {
		*ref = ref.WithDefaultGroup()
	}
	if s.Objects.Before != nil {
		s.Objects.Before.AddGroups()
	}
}
