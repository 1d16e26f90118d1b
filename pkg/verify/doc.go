// Package verify answers whether Flux is really working on a cluster, and if
// not, why. It is the library behind kubectl fluxverify.
//
// [Run] waits for a verdict on a live cluster, and [Replay] judges a recording of
// such a run. A cluster that is broken or out of reach is no error: it is a
// [Report] whose verdict is not [Pass].
package verify
