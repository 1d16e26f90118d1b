package node

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"
	"time"
)

// Network is the cluster's network as the API server sees it. The addresses of
// nodes and pods exist only here: each stands for a server on loopback, and the
// API server reaches them through a tunnel, as it does with Konnectivity.
type Network struct {
	tunnel *http.Server

	mu     sync.Mutex
	lastIP netip.Addr
	routes map[string]net.Addr
}

// Listen serves the tunnel on a control plane's ClusterSocket.
func Listen(socket string) (*Network, error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	// 198.18.0.0/15 is reserved for tests.
	n := &Network{lastIP: netip.MustParseAddr("198.18.0.0"), routes: map[string]net.Addr{}}
	n.tunnel = &http.Server{Handler: http.HandlerFunc(n.connect), ReadHeaderTimeout: time.Minute}
	go func() { _ = n.tunnel.Serve(listener) }()
	return n, nil
}

// Close stops the tunnel.
func (n *Network) Close() error {
	return n.tunnel.Close()
}

func (n *Network) allocateIP() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lastIP = n.lastIP.Next()
	return n.lastIP.String()
}

// route gives server an address in the cluster, until stop ends both.
func (n *Network) route(ip string, port int32, server *httptest.Server) (stop func()) {
	address := fmt.Sprintf("%s:%d", ip, port)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.routes[address] = server.Listener.Addr()
	return func() {
		n.mu.Lock()
		delete(n.routes, address)
		n.mu.Unlock()
		server.CloseClientConnections()
		server.Close()
	}
}

func (n *Network) dial(address string) (net.Conn, error) {
	n.mu.Lock()
	target, found := n.routes[address]
	n.mu.Unlock()
	if !found {
		return nil, fmt.Errorf("dial tcp %s: connect: connection refused", address)
	}
	return net.Dial(target.Network(), target.String())
}

// connect serves one HTTP CONNECT.
func (n *Network) connect(w http.ResponseWriter, r *http.Request) {
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	server, err := n.dial(r.RequestURI)
	if err != nil {
		// The API server passes the status line on to its own client.
		fmt.Fprintf(client, "HTTP/1.1 503 %v\r\nContent-Length: 0\r\n\r\n", err)
		return
	}
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	splice(client, server)
}

// splice copies both ways until either side has finished, and closes server.
func splice(client io.ReadWriter, server net.Conn) {
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(client, server)
}
