package flux

import (
	"fmt"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/install"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

// home says where a controller's spec is kept, if something would undo a change in the cluster.
func (in *Install) home(c *install.Controller) string {
	method := install.MethodOf([]*install.Controller{c})
	if c.Profile.Role == profile.RoleFlux && in.Method == install.Operator {
		method = install.Operator
	}
	switch root := in.Root.Value; {
	case c.Workload.Pinned:
		return ""
	case method == install.Operator:
		return "in spec.kustomize.patches of the FluxInstance"
	case method == install.AKS:
		return "in the settings of the microsoft.flux extension"
	case method == install.AllInOne:
		return "in the values of the Timoni bundle"
	case method == install.Helm:
		return "in the values of the Helm release"
	case method != install.Bootstrap:
		return ""
	case root != nil && root.Path != "" && c.Profile.Role == profile.RoleFlux:
		return fmt.Sprintf("in Git, under %s of %s %s", root.Path, root.Source.Kind, root.Source.Name)
	default:
		return "in Git"
	}
}
