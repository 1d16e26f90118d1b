// Package timing names the spans of time that judging goes by. Prefer one of these to a new one.
package timing

import "time"

const (
	// Slack covers a write's own latency, and timestamps that have whole seconds.
	Slack = 2 * time.Second
	// Queue is how long a working controller takes to get to an object.
	Queue = 5 * time.Second
	// Startup is how long a new process or object takes to give a first sign of life.
	Startup = 10 * time.Second
	// Retry is how long Flux waits before it tries a dependency or a source again.
	Retry = 30 * time.Second
	// Recent is how long a restart or a log line speaks for the present.
	Recent = time.Minute
	// Refresh is how long the kubelet may take to update a mounted file: its syncFrequency, and half of that as jitter.
	Refresh = 90 * time.Second
)
