// Package waiters waits until Kubernetes objects are Current, as kstatus
// defines it, without a cache.
//
// Each round reads every object straight from the API server, side by side, and
// the wait ends only when all of them are Current in the same round. A failed
// request is tried again in the next round and never counts as success.
//
// The package adds no rules to kstatus. In particular, kstatus calls a
// Deployment with zero replicas Current.
package waiters
