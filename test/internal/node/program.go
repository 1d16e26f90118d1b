package node

import (
	"io"
	"net/http"
	"slices"
	"time"
)

// Program is how the image in a pod behaves. As on a real node, the pod is
// Ready only if the program serves what its readiness probe asks for.
type Program struct {
	Serves []Endpoint
	// Lock is its leader election. The zero value is none.
	Lock Lock
	Log  string
	// Crash, if set, makes the pod's first container crash-loop.
	Crash *Crash
}

// Endpoint is a path that answers 200. Other paths on its port answer 404.
type Endpoint struct {
	Port int32
	Path string
	// LeaderOnly leaves the port closed on a standby.
	LeaderOnly bool
}

// Lock is where a program records its leader: a Lease, a ConfigMap or both.
type Lock struct {
	Name             string
	Lease, ConfigMap bool
	Duration         time.Duration
}

// Crash is how a container ends, right after each start.
type Crash struct {
	ExitCode int32
	// Reason is the runtime's word for it, such as "Error" or "OOMKilled".
	Reason string
}

// paths returns what one replica serves, by port.
func (p Program) paths(leader bool) map[int32][]string {
	paths := map[int32][]string{}
	if p.Crash != nil {
		return paths
	}
	for _, endpoint := range p.Serves {
		if leader || !endpoint.LeaderOnly {
			paths[endpoint.Port] = append(paths[endpoint.Port], endpoint.Path)
		}
	}
	return paths
}

func servePaths(paths []string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(paths, r.URL.Path) {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, "ok")
	}
}
