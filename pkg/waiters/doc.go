// Package waiters waits on a Kubernetes cluster without a cache.
//
// A [Waiter] waits until objects are Current, as kstatus defines it. Each round
// reads them straight from the API server, with one paged list for each resource
// and namespace, and the wait ends only when all are Current in the same round. A
// failed request never counts as success. The Waiter adds no rules to kstatus,
// which for one calls a Deployment with zero replicas Current.
//
// A Waiter is a [Poller], which decides when to read, around [Read], which decides
// what to ask for. Every fluxverify command runs the same two and judges in its own
// way. Below them [List] pages, a [Retrier] repeats a failed request, and [Each]
// bounds concurrency.
package waiters
