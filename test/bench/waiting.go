package main

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

const (
	waits = 6
	// The first reading is no part of waiting, so requests are counted from warmUp on.
	warmUp, window = 2 * time.Second, 5 * time.Second
)

// waiting shows the plugin a state from the end of a rollout, and then the
// truth. Doing that in the link gives the exact moment at which all turns healthy.
func (b *bench) waiting(ctx context.Context) ([]row, error) {
	states := []link.Rule{
		hide("leases", coordinationv1.LeaseList{TypeMeta: metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "LeaseList"}}),
		hide("endpointslices", discoveryv1.EndpointSliceList{TypeMeta: metav1.TypeMeta{APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSliceList"}}),
	}
	var worstDelay, worstRate float64
	for i := range waits {
		// Each wait ends at another point between two of the plugin's looks.
		delay, rate, err := b.waitOnce(ctx, states[i%len(states)], window+time.Duration(i)*time.Second/waits)
		if err != nil {
			return nil, err
		}
		worstDelay, worstRate = max(worstDelay, delay.Seconds()), max(worstRate, rate)
	}
	return []row{
		limitRow("From turning healthy to exit, worst of 6", "s", worstDelay, 1),
		limitRow("Requests while waiting, worst of 6", "a second", worstRate, 10),
	}, nil
}

func hide[List any](resource string, empty List) link.Rule {
	return link.Rule{
		Match: func(r link.Request) bool { return r.Resource == resource && r.Namespace == namespace && r.Name == "" },
		Fault: link.Reply(empty),
	}
}

func (b *bench) waitOnce(ctx context.Context, state link.Rule, window time.Duration) (delay time.Duration, rate float64, err error) {
	r, err := b.openRoute(link.Options{Rules: []link.Rule{state}}, 1)
	if err != nil {
		return 0, 0, err
	}
	defer r.close()

	from := time.Now().Add(warmUp)
	healed := make(chan time.Time, 1)
	timer := time.AfterFunc(warmUp+window, func() {
		healed <- time.Now()
		r.links[0].SetRules()
	})
	_, err = b.runToPass(ctx, r, b.verify("--fail-fast=false"))
	exited := time.Now()
	if early := timer.Stop(); err == nil && early {
		err = errors.New("the plugin passed before the cluster looked healthy")
	}
	if err != nil {
		return 0, 0, err
	}

	until := <-healed
	requests := r.links[0].Requests(func(r link.Request) bool { return r.Arrived.After(from) && r.Arrived.Before(until) })
	return exited.Sub(until), float64(len(requests)) / until.Sub(from).Seconds(), nil
}
