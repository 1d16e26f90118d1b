// Package manifest reads the file of Flux manifests that a user says should be running.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxverify/kubectl-fluxverify/internal/convert"
	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
	"github.com/fluxverify/kubectl-fluxverify/internal/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/snapshot"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

// MaxBytes is the largest file that is read.
const MaxBytes = 64 << 20

// ErrKustomization is returned for a kustomization.yaml, which has to be built first.
var ErrKustomization = errors.New("it is a kustomization, not manifests")

// File is a parsed file.
type File struct {
	snapshot.Manifests
	// deployments holds the normalised controllers by name.
	deployments map[string]*appsv1.Deployment
}

// Read parses YAML or JSON in UTF-8, or in UTF-16 with a byte-order mark.
func Read(r io.Reader) (*File, error) {
	content, err := decode(r)
	if err != nil {
		return nil, err
	}
	objects, err := ssautils.ReadObjects(bytes.NewReader(content))
	if err != nil && !isKustomization(content) {
		return nil, fmt.Errorf("it is not valid after its first %d objects: %w", len(objects), err)
	}

	file := &File{Manifests: snapshot.Manifests{APIs: snapshot.APIs{}}, deployments: map[string]*appsv1.Deployment{}}
	for _, object := range objects {
		switch {
		case ssautils.IsCRD(object):
			err = file.addCRD(object)
		case object.GroupVersionKind().GroupKind().String() == "Deployment.apps":
			err = file.addDeployment(object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", ssautils.FmtUnstructured(object), err)
		}
	}
	switch {
	case len(file.Controllers) > 0:
		text.CleanFields(&file.Manifests)
		return file, nil
	case isKustomization(content):
		return nil, ErrKustomization
	default:
		return nil, fmt.Errorf("it holds no Flux controller among its %d objects", len(objects))
	}
}

func decode(r io.Reader) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", MaxBytes>>20)
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return nil, errors.New("it is not text in UTF-8, nor in UTF-16 with a byte-order mark")
	}
	// Files that were joined keep the mark of each, and documents are split only at \n.
	return []byte(strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(content))), nil
}

func isKustomization(content []byte) bool {
	var file struct {
		APIVersion string   `json:"apiVersion"`
		Resources  []string `json:"resources"`
	}
	return yaml.Unmarshal(content, &file) == nil && (strings.HasPrefix(file.APIVersion, "kustomize.config.k8s.io/") || len(file.Resources) > 0)
}

// toTyped goes through JSON, whose errors name the field.
func toTyped[T any](object *unstructured.Unstructured, into *T) error {
	content, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

func (f *File) addCRD(object *unstructured.Unstructured) error {
	if !profile.IsFluxGroup(object.GetName()) {
		return nil
	}
	var crd struct {
		Spec struct {
			Versions []struct {
				Name   string `json:"name"`
				Served bool   `json:"served"`
			} `json:"versions"`
		} `json:"spec"`
	}
	if err := toTyped(object, &crd); err != nil {
		return err
	}
	var served []string
	for _, v := range crd.Spec.Versions {
		if v.Served {
			served = append(served, v.Name)
		}
	}
	f.APIs[object.GetName()] = served
	return nil
}

func (f *File) addDeployment(object *unstructured.Unstructured) error {
	var deployment appsv1.Deployment
	if err := cmp.Or(toTyped(object, new(appsv1.Deployment)), normalize.Unstructured(object), toTyped(object, &deployment)); err != nil {
		return err
	}
	workloads := evidence.Workloads{Owners: evidence.ReadOf([]evidence.Workload{convert.Deployment(&deployment)}, nil)}
	controllers := install.WithRole(install.Find(profile.Embedded(), &workloads), profile.RoleFlux)
	if len(controllers) == 0 {
		return nil
	}
	// As with kubectl apply, the last of two objects with one name wins.
	f.Controllers = slices.DeleteFunc(f.Controllers, func(c snapshot.ManifestController) bool { return c.Deployment == deployment.Name })
	f.deployments[deployment.Name] = &deployment
	f.Version = cmp.Or(install.VersionLabel(controllers...), f.Version)
	for _, c := range controllers {
		f.Controllers = append(f.Controllers, snapshot.ManifestController{Profile: c.Profile.Name, Deployment: deployment.Name, Image: c.Spec.Image})
	}
	return nil
}
