// Package controlplane runs a real kube-apiserver and etcd for tests.
//
// Nothing else runs: no controller manager, no scheduler and no kubelet. A test
// writes every status itself, and nothing collects garbage or empties a deleted
// namespace.
package controlplane

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
)

// ControlPlane is one API server with its own etcd, both on loopback.
type ControlPlane struct {
	program     string // the API server's
	dir         string
	credentials credentials
	address     string
	etcdURL     string

	etcd      *process
	apiServer *process
}

// Start returns once the API server is ready. The programs are taken from the
// folder that KUBEBUILDER_ASSETS names, or else from PATH. A missing program is
// an error, so that no test is skipped unnoticed.
func Start() (*ControlPlane, error) {
	return StartWith("kube-apiserver")
}

// StartWith is Start with the API server of that name, such as an older release's.
func StartWith(program string) (*ControlPlane, error) {
	dir, err := os.MkdirTemp("", "controlplane-")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{program: program, dir: dir}
	if err := c.start(); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *ControlPlane) start() (err error) {
	if c.credentials, err = writeCredentials(c.dir); err != nil {
		return err
	}
	if err := c.writeEgressConfig(); err != nil {
		return err
	}
	addresses, err := freeAddresses(3)
	if err != nil {
		return err
	}
	c.address, c.etcdURL = addresses[0], "http://"+addresses[1]
	if err := c.startEtcd("http://" + addresses[2]); err != nil {
		return err
	}
	return c.StartAPIServer()
}

// Config returns an administrator's client configuration, with no rate limit.
// The caller may change it.
func (c *ControlPlane) Config() *rest.Config {
	return &rest.Config{
		Host:            "https://" + c.address,
		BearerToken:     c.credentials.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.credentials.certificate},
		QPS:             -1,
	}
}

// ClusterSocket is the Unix socket to which the API server sends an HTTP CONNECT
// whenever it would dial a node, a pod or a Service. So no address in a test's
// objects is ever dialled, and a test that listens here can play all of them.
func (c *ControlPlane) ClusterSocket() string {
	return filepath.Join(c.dir, "cluster.sock")
}

// KillAPIServer ends the API server at once, as a crash would. etcd keeps running.
func (c *ControlPlane) KillAPIServer() {
	c.apiServer.kill()
}

// StartAPIServer undoes KillAPIServer, with the same address and credentials.
func (c *ControlPlane) StartAPIServer() error {
	host, port, err := net.SplitHostPort(c.address)
	if err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(c.Config())
	if err != nil {
		return err
	}
	c.apiServer, err = startProcess(c.dir, c.program,
		"--etcd-servers="+c.etcdURL,
		"--bind-address="+host,
		"--secure-port="+port,
		"--advertise-address="+host,
		"--endpoint-reconciler-type=none", // it would refuse to advertise loopback
		"--tls-cert-file="+servingCertFile,
		"--tls-private-key-file="+servingKeyFile,
		"--token-auth-file="+tokenFile,
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+signingKeyFile,
		"--service-account-signing-key-file="+signingKeyFile,
		"--disable-admission-plugins=ServiceAccount", // nothing creates the default accounts
		"--service-cluster-ip-range=198.19.0.0/16",
		"--kubelet-preferred-address-types=InternalIP",
		"--egress-selector-config-file="+egressFile,
	)
	if err != nil {
		return err
	}
	return c.apiServer.awaitOK(client, "https://"+c.address+"/readyz")
}

// Stop ends both programs and removes their data.
func (c *ControlPlane) Stop() error {
	c.apiServer.kill()
	c.etcd.kill()
	return os.RemoveAll(c.dir)
}

func (c *ControlPlane) startEtcd(peerURL string) (err error) {
	c.etcd, err = startProcess(c.dir, "etcd",
		"--data-dir=data",
		"--listen-client-urls="+c.etcdURL,
		"--advertise-client-urls="+c.etcdURL,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync",
	)
	if err != nil {
		return err
	}
	return c.etcd.awaitOK(http.DefaultClient, c.etcdURL+"/health")
}

const egressFile = "egress.yaml"

func (c *ControlPlane) writeEgressConfig() error {
	config := fmt.Sprintf(`apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection:
      proxyProtocol: HTTPConnect
      transport:
        uds:
          udsName: %q
`, c.ClusterSocket())
	return os.WriteFile(filepath.Join(c.dir, egressFile), []byte(config), 0o600)
}
