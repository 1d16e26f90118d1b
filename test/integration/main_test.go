// Package integration runs the built plugin, as a black box, against a real API
// server on which a simulated node plays the pods.
//
// Every run saves a recording. To keep them, pass -artifacts to go test.
package integration

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"
)

// testsPerCore replaces the default of one, as these tests mostly wait. With many
// more, the API server misses the deadline that the plugin gives a request.
const testsPerCore = 3

var buildDir string

func TestMain(m *testing.M) {
	// The command line is parsed later, so -parallel still wins.
	err := flag.Set("test.parallel", strconv.Itoa(testsPerCore*runtime.GOMAXPROCS(0)))
	if err == nil {
		buildDir, err = os.MkdirTemp("", "fluxverify-")
	}
	if err == nil {
		m.Run()
		err = errors.Join(stopServers(), os.RemoveAll(buildDir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// buildPlugin returns the path of the program under test. GOFLAGS decides on the race detector, for it as for the tests.
var buildPlugin = sync.OnceValues(func() (string, error) {
	// go test reuses a result unless a file that the test itself looked at has changed.
	for _, sources := range []string{"../../cmd", "../../internal", "../../pkg"} {
		if err := filepath.WalkDir(sources, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}
	program := filepath.Join(buildDir, "kubectl-fluxverify")
	build := exec.Command("go", "build", "-ldflags=-w", "-buildvcs=false", "-o", program, "../../cmd/kubectl-fluxverify")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the plugin: %w\n%s", err, output)
	}
	return program, nil
})
