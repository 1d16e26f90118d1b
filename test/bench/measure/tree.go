//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"
)

const samplePeriod = 20 * time.Millisecond

// peakOfDescendants samples the memory of all processes below this one, until done is closed. It needs Linux's /proc, and is zero elsewhere.
func peakOfDescendants(done <-chan struct{}) (peak int64) {
	ours := map[int]bool{os.Getpid(): true}
	for {
		select {
		case <-done:
			return peak
		case <-time.After(samplePeriod):
			peak = max(peak, resident(descendants(ours)))
		}
	}
}

// descendants remembers in ours what it has found out about each process, so that a sample costs little.
func descendants(ours map[int]bool) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() && isOurs(ours, pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func isOurs(ours map[int]bool, pid int) bool {
	if is, known := ours[pid]; known {
		return is
	}
	// The state and the parent follow the name, which may hold anything.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var state string
	var parent int
	_, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	ours[pid] = err == nil && isOurs(ours, parent)
	return ours[pid]
}

// resident counts the pages of files once, as a worker runs the same program as its parent.
func resident(pids []int) int64 {
	var private, files int64
	counted := map[string]bool{}
	for _, pid := range pids {
		statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
		var size, all, shared int64
		// Until it has called exec, a child of Go's is in its parent's memory, and shows the same figures.
		if _, err := fmt.Sscan(string(statm), &size, &all, &shared); err == nil && !counted[string(statm)] {
			private, files, counted[string(statm)] = private+all-shared, max(files, shared), true
		}
	}
	return (private + files) * int64(os.Getpagesize())
}
