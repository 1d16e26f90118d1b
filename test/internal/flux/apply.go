package flux

import (
	"context"
	"strings"

	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// ServerSide applies manifests for real, with the library and the steps of kustomize-controller.
type ServerSide struct{ manager *ssa.ResourceManager }

// NewServerSide applies to the cluster that config reaches.
func NewServerSide(config *rest.Config) (ServerSide, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	c, err := client.New(config, client.Options{Log: logr.New(log.NullLogSink{})})
	return ServerSide{ssa.NewResourceManager(c, nil, ssa.Owner{Field: Kustomize, Group: "kustomize.toolkit.fluxcd.io"})}, err
}

// Apply applies a stream of YAML on behalf of a Kustomization.
func (a ServerSide) Apply(ctx context.Context, namespace, kustomization, manifests string) error {
	objects, err := ssautils.ReadObjects(strings.NewReader(manifests))
	if err == nil {
		err = normalize.UnstructuredList(objects)
	}
	if err == nil {
		a.manager.SetOwnerLabels(objects, kustomization, namespace)
		_, err = a.manager.ApplyAll(ctx, objects, ssa.DefaultApplyOptions())
	}
	return err
}

// Delete removes the objects of a stream of YAML, if they exist.
func (a ServerSide) Delete(ctx context.Context, manifests string) error {
	objects, err := ssautils.ReadObjects(strings.NewReader(manifests))
	if err == nil {
		_, err = a.manager.DeleteAll(ctx, objects, ssa.DefaultDeleteOptions())
	}
	return err
}
