package collect

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

type apiService struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Service model.Ref `json:"service"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (d *draft) readAPIServices(ctx context.Context) {
	d.APIServices, _ = list(ctx, d.client, kube.Request{Rule: access.ListAPIServices, Version: "v1"}, func(live *apiService) model.APIService {
		out := model.APIService{Name: live.Metadata.Name, Service: live.Spec.Service}
		if !meta.IsStatusConditionTrue(live.Status.Conditions, "Available") {
			out.Problem = cmp.Or(ptr.Deref(meta.FindStatusCondition(live.Status.Conditions, "Available"), metav1.Condition{}).Message, "it is not available yet")
		}
		return out
	})
	// The rest are served by the API server itself.
	d.APIServices.Value = slices.DeleteFunc(d.APIServices.Value, func(s model.APIService) bool { return s.Service.Name == "" })
}
