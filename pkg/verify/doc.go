// Package verify answers whether Flux and what it manages really work on a
// cluster, and if not, why. It is the library behind kubectl fluxverify.
//
// [Run] waits for a verdict on a live cluster, [TakeBaseline] notes what works before
// a change, and [Replay] judges a recording of either. A cluster that is broken or out of reach is no error: it is a
// [Report] whose verdict is not [Pass].
package verify
