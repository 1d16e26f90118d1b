package integration

import (
	"testing"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/flux"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// pastRenewal is long enough for a Lease of Flux to have missed a renewal, with 2 s to spare.
const pastRenewal = 10 * time.Second

func TestClockTenMinutesOff(t *testing.T) {
	t.Parallel()
	shifted := func(fault func(time.Duration) link.Fault) func(*testing.T, time.Duration) *cluster {
		return func(t *testing.T, offset time.Duration) *cluster {
			c := healthyCluster(t)
			c.link.SetRules(link.Rule{Match: link.All, Fault: fault(offset)})
			return c
		}
	}
	for clock, setUp := range map[string]func(*testing.T, time.Duration) *cluster{
		"laptop":  shifted(link.ShiftCluster),
		"gateway": shifted(link.ShiftDate),
		"node":    func(t *testing.T, offset time.Duration) *cluster { return sharedCluster(t, flux.Options{}, offset) },
	} {
		for _, offset := range []time.Duration{-10 * time.Minute, 10 * time.Minute} {
			t.Run(clock+" "+offset.String(), func(t *testing.T) {
				t.Parallel()
				c := setUp(t, offset)
				c.verify().expectPass()

				c.flux.Workload(flux.Helm).StopRenewing()
				time.Sleep(pastRenewal)

				expectEqual(t, "failures", c.verifyUntil("LeaseStale").failures(), []string{"LeaseStale"})
			})
		}
	}
}
