//go:build unix

// Measure runs a command with its output on standard error, and then prints its
// exit code, its duration in nanoseconds and its peak memory in bytes. That is
// the memory of all its processes together, and never less than the peak of one.
//
// It is a program of its own because Linux counts a parent's memory into its
// child's peak, and the benchmark is as large as the programs that it measures.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: measure COMMAND [ARG...]")
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr

	done, ofTree := make(chan struct{}), make(chan int64)
	go func() { ofTree <- peakOfDescendants(done) }()
	start := time.Now()
	err := cmd.Run()
	duration := time.Since(start)
	close(done)
	if cmd.ProcessState == nil {
		log.Fatal(err)
	}

	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	fmt.Println(cmd.ProcessState.ExitCode(), duration.Nanoseconds(), max(peak, <-ofTree))
}
