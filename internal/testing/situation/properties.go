package situation

import (
	"flag"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/rules"
	"github.com/fluxverify/kubectl-fluxverify/internal/verdict"
)

// sampledReads is how many of a situation's reads are failed, one at a time.
const sampledReads = 6

var everyRead = flag.Bool("every-read", false, "fail every read of each situation, and not a sample")

func (s Situation) checkProperties(t *testing.T) {
	random, c := rand.New(rand.NewPCG(1, uint64(crc32.ChecksumIEEE([]byte(s.name))))), s.cluster(t)
	if c.Want.Wait == nil {
		c.checkFailedReads(random)
	}
	c.checkOrder(random)
}

// breakable is one read, which fail turns into an error until it is undone.
type breakable struct {
	name string
	fail func() (undo func())
}

// checkFailedReads fails some reads in turn, and then a few at once. That must never make a pass or a fault.
func (c *Cluster) checkFailedReads(random *rand.Rand) {
	before, reads := c.Judge(), c.reads(random)
	try := func(reads ...breakable) {
		var names []string
		for _, read := range reads {
			names = append(names, read.name)
			defer read.fail()()
		}
		after := c.Judge()
		// Until a baseline is taken, its progress shows the faults that it will only note.
		if (before.Verdict != verdict.Pass && after.Verdict == verdict.Pass) || (before.Verdict == verdict.Pass && after.Verdict == verdict.Fail && c.Want.Saving == nil) {
			c.T.Errorf("without %q, %q became %q", names, Summarise(before), Summarise(after))
		}
	}
	shuffle(random, reads)
	for i, read := range reads {
		if i < sampledReads || *everyRead {
			try(read)
		}
	}
	try(reads[len(reads)-3:]...)
}

// reads leaves a denial to those that are required: a caller may be denied the others.
func (c *Cluster) reads(random *rand.Rand) []breakable {
	transient := []model.Reason{model.Failed, model.Unreachable}[random.IntN(2)]
	anyReason := []model.Reason{transient, model.Forbidden, model.Unauthorized}[random.IntN(3)]
	all := []breakable{
		field("APIs", &c.APIs, anyReason), field("root", &c.Root, anyReason), field("source", &c.Source, anyReason),
		field("controllers", &c.Flux.Owners, anyReason), field("endpoints", &c.Flux.Endpoints, anyReason), field("version", &c.Kubernetes, transient),
		field("instance", &c.Instance, transient), field("add-ons", &c.Addons, transient), field("elsewhere", &c.Elsewhere, transient),
		field("stored versions", &c.StoredVersions, transient), field("webhooks", &c.Webhooks, transient),
		field("accounts", &c.Accounts, transient), field("grants", &c.Grants, transient),
	}
	for _, w := range c.Workloads() {
		all = append(all, field("ReplicaSets", &w.ReplicaSets, anyReason), field("pods", &w.Pods, anyReason), field("Leases", &w.Leases, anyReason), field("Services", &w.Services, anyReason))
	}
	// A caller who may read neither roles nor logs cannot see a lost permission, as docs/limits.md says.
	if !c.Grants.Err.Has(model.Forbidden) {
		all = append(all, entries(c.Logs, anyReason)...)
	}
	return slices.Concat(all, c.managedReads(transient, anyReason),
		entries(c.Nodes, transient), entries(c.Answers, transient), entries(c.Events, anyReason),
		entries(c.Starts, anyReason), entries(c.Denials, transient), entries(c.Edits, transient), entries(c.Stops, transient), entries(c.JobEnds, transient), entries(c.CreateFailures, transient))
}

func (c *Cluster) managedReads(transient, anyReason model.Reason) (all []breakable) {
	for _, listing := range c.Objects.Listings {
		kind, reason := model.KindOf(listing.Of), transient
		if kind.Required {
			reason = anyReason
		}
		if kind.Name != "" {
			all = append(all, breakable{kind.Resource, func() func() {
				whole := c.Objects
				c.DenyListing(kind, reason)
				return func() { c.Objects = whole }
			}})
		}
	}
	for i := range c.Objects.Workloads {
		w := &c.Objects.Workloads[i]
		all = append(all, field("the apps' pods", &w.Pods, anyReason), field("the apps' ReplicaSets", &w.ReplicaSets, anyReason))
	}
	for i := range c.Objects.Values {
		all = append(all, field("values", &c.Objects.Values[i].At, transient))
	}
	for i := range c.Objects.Others {
		o := &c.Objects.Others[i]
		if o.Selects.OK {
			all = append(all, field("selection", &o.Selects, transient))
		}
		if o.AwaitsConsumer.OK {
			all = append(all, field("storage classes", &o.AwaitsConsumer, transient))
		}
		for j, link := range o.Routing.Links {
			all = append(all, field(link.To.String(), &o.Routing.Links[j].Target, transient))
		}
	}
	return all
}

func field[T any](name string, read *model.Read[T], reason model.Reason) breakable {
	return breakable{name, func() func() {
		whole := *read
		Spoil(read, reason)
		return func() { *read = whole }
	}}
}

func entries[T any](reads map[string]model.Read[T], reason model.Reason) (all []breakable) {
	for _, key := range slices.Sorted(maps.Keys(reads)) {
		all = append(all, breakable{key, func() func() {
			whole := reads[key]
			reads[key] = model.Read[T]{Err: Failure(reason)}
			return func() { reads[key] = whole }
		}})
	}
	return all
}

// checkOrder requires that neither the order of the rules nor that of any list changes two readings' outcomes.
func (c *Cluster) checkOrder(random *rand.Rand) {
	inOrder, shuffled := rules.New(&c.Want, profile.Embedded()), rules.New(&c.Want, profile.Embedded())
	shuffle(random, shuffled.Rules())
	var want, got rules.Judgement
	for range 2 {
		want = inOrder.Step(want, c.Snapshot)
		c.shuffleLists(random)
		if got = shuffled.Step(got, c.Snapshot); !reflect.DeepEqual(want.Outcome, got.Outcome) {
			c.T.Fatalf("the order matters (-in order +shuffled):\n%s", cmp.Diff(want.Outcome, got.Outcome))
		}
		c.Pass(verdict.Slowly)
	}
}

// shuffleLists leaves the lists that an earlier judgement points into as they are.
func (c *Cluster) shuffleLists(random *rand.Rand) {
	c.Snapshot = new(*c.Snapshot)
	objects := &c.Objects
	reorder(random, &c.Addons.Value)
	reorder(random, &c.Webhooks.Value)
	reorder(random, &objects.Listings)
	reorder(random, &objects.Flux)
	reorder(random, &objects.Others)
	reorder(random, &objects.Values)
	reorder(random, &objects.Workloads)
	all := c.Workloads()
	for i := range objects.Workloads {
		all = append(all, &objects.Workloads[i])
	}
	for _, w := range all {
		reorder(random, &w.Owners.Value)
		reorder(random, &w.ReplicaSets.Value)
		reorder(random, &w.Pods.Value)
		reorder(random, &w.Leases.Value)
		reorder(random, &w.Services.Value)
		reorder(random, &w.Endpoints.Value)
	}
	shuffleEach(random, c.Events)
	shuffleEach(random, c.Starts)
	shuffleEach(random, c.Denials)
}

func shuffle[T any](random *rand.Rand, list []T) {
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

func reorder[T any](random *rand.Rand, list *[]T) {
	*list = slices.Clone(*list)
	shuffle(random, *list)
}

func shuffleEach[T any](random *rand.Rand, reads map[string]model.Read[[]T]) {
	for _, key := range slices.Sorted(maps.Keys(reads)) {
		shuffle(random, reads[key].Value)
	}
}
