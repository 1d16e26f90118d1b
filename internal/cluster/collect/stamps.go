package collect

import (
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// stampsRenewalsSince is the first Kubernetes whose managedFields date each write.
// Earlier ones date a writer's entry only when it gains or loses a field.
var stampsRenewalsSince = semver.New(1, 25, 0, "", "")

// believableRenewal is the longest that any live holder, a kubelet included, leaves its Lease.
const believableRenewal = 12 * time.Second

// restampLeases keeps an old API server's stamps from passing for a dead leader or a skewed clock.
func (d *draft) restampLeases() {
	if version := profile.ParseVersion(d.Kubernetes.Value); version != nil {
		d.stampsLag = profile.MinorOf(version).LessThan(stampsRenewalsSince)
	}
	if !d.stampsLag {
		return
	}
	for _, w := range append([]model.Workloads{d.Flux}, d.Addons.Value...) {
		for i := range w.Leases.Value {
			restamp(&w.Leases.Value[i])
		}
	}
	for _, node := range d.Nodes {
		if node.Value.Lease != nil {
			restamp(node.Value.Lease)
		}
	}
}

// restamp goes by the holder's clock if that looks right. Otherwise the Lease has to be seen to advance.
func restamp(lease *model.Lease) {
	lease.Stamped = time.Time{}
	if lease.ReadAt.Sub(lease.Renewed).Abs() <= believableRenewal {
		lease.Stamped = lease.Renewed.Truncate(time.Second)
	}
}
