package manifest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/kustomize"
)

// remote matches what kubectl would clone.
var remote = regexp.MustCompile(`(?i)://|^(?:[a-z][a-z0-9-]*@|github\.com[/:])`)

func isKustomizationFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// build builds a folder as Flux would, from local files only.
func build(folder string) ([]byte, error) {
	if _, err := os.Stat(folder); err != nil {
		if remote.MatchString(folder) {
			return nil, errors.New("only local folders are built; clone it first")
		}
		return nil, err
	}
	return kustomize.Folder(context.Background(), folder)
}
