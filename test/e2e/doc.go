// Package e2e runs the plugin's binary against real pods with real faults. Run it with `make e2e`.
//
// Each test installs Flux into a namespace of its own, from the unchanged output of `flux install --export`, so
// tests run side by side and none has to undo its fault. Those that break something cluster-wide run alone.
//
// On the cluster that test/node starts, the pods run test/standin. On any other cluster they run whatever its
// registry serves, and the tests that need the node's firewall, runtime or Git server are skipped, each with its
// reason. The suite replaces and deletes Flux's CRDs, so give it only a throwaway cluster.
//
// If $E2E_RECORDINGS names a folder, the --record file of every run is kept there.
package e2e
