package notify

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
)

// Service is the controller's Service and port, as the API server's proxy and a role name them.
const Service = "notification-controller:http"

// Sender makes one try at delivering an event.
type Sender func(ctx context.Context, event []byte) error

// ThroughAPIServer sends to the Service in a namespace. The client's plan must have access.CreateServiceProxy.
func ThroughAPIServer(client *kube.Client, namespace string) Sender {
	return func(ctx context.Context, event []byte) error {
		code, header, err := client.Post(ctx, kube.Request{Rule: access.CreateServiceProxy, Namespace: namespace, Name: Service}, event)
		if err != nil && !isDuplicate(code, header) {
			return err
		}
		return nil
	}
}

// ToAddress sends straight to a URL, with no credentials, as Flux's controllers do.
func ToAddress(address string) Sender {
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return func(ctx context.Context, event []byte) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(event))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode/100 != 2 && !isDuplicate(response.StatusCode, response.Header) {
			return fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
		}
		return nil
	}
}

// isDuplicate reports whether an earlier try got through. The header tells the controller's answer from a busy API server's.
func isDuplicate(code int, header http.Header) bool {
	return code == http.StatusTooManyRequests && header.Get("X-RateLimit-Limit") != ""
}
