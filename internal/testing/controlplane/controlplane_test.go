package controlplane_test

import (
	"strings"
	"testing"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/controlplane"
)

func TestMissingProgramIsAnError(t *testing.T) {
	t.Setenv("KUBEBUILDER_ASSETS", t.TempDir())
	t.Setenv("PATH", t.TempDir())

	_, err := controlplane.Start()
	if err == nil || !strings.Contains(err.Error(), "etcd is neither in KUBEBUILDER_ASSETS nor on PATH") {
		t.Fatalf("Start() = %v, want an error that names etcd and where it was sought", err)
	}
}
