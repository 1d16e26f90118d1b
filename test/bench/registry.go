package main

import (
	"encoding/pem"
	"os"

	"github.com/fluxverify/kubectl-fluxverify/internal/testing/chartserver"
	"github.com/fluxverify/kubectl-fluxverify/test/internal/link"
)

// registry serves charts and images over TLS, from as far away as the API server.
type registry struct {
	*chartserver.Server
	// host is the near end of its link.
	host string
}

func (b *bench) startRegistry(t *lifetime) (*registry, error) {
	server := chartserver.StartTLS(t)
	delayed, err := link.Delay(server.Host, roundTrip)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { delayed.Close() })
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return &registry{server, delayed.Addr().String()}, os.WriteFile(b.authorityFile(), authority, 0o600)
}
