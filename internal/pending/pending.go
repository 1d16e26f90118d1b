// Package pending holds modules in go.mod until the code that uses them is there.
package pending

import (
	_ "github.com/fluxcd/helm-controller/api/v2"
	_ "github.com/fluxcd/kustomize-controller/api/v1"
	_ "github.com/fluxcd/pkg/chartutil"
	_ "github.com/fluxcd/source-controller/api/v1"
	_ "github.com/google/go-containerregistry/pkg/registry"
	_ "github.com/google/go-containerregistry/pkg/v1/remote"
	_ "github.com/yuin/goldmark"
	_ "helm.sh/helm/v4/pkg/chart/v2/loader"
	_ "helm.sh/helm/v4/pkg/engine"
	_ "helm.sh/helm/v4/pkg/release/v1/util"
	_ "k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
)
