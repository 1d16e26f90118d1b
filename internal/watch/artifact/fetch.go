package artifact

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/kube"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Fetch gets a file from a Service in Flux's namespace. It returns fs.ErrNotExist for one that is not served.
type Fetch func(ctx context.Context, service, path string) ([]byte, error)

// Directly fetches as Flux's own controllers do. Their network policy admits only the pods of their namespace.
func Directly(namespace string) Fetch {
	// The transport has no proxy: the Service is within the cluster.
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return func(ctx context.Context, service, path string) ([]byte, error) {
		address := url.URL{Scheme: "http", Host: service + "." + namespace + ".svc", Path: path}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
		if err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return kube.ReadDownload(response)
	}
}

// ThroughAPIServer fetches with a client whose plan has what kube.Client.Download needs.
func ThroughAPIServer(client *kube.Client, namespace string) Fetch {
	return func(ctx context.Context, service, path string) ([]byte, error) {
		switch content, err := client.Download(ctx, namespace, service, path); {
		case err.Has(model.NotFound):
			return nil, fs.ErrNotExist
		case err.Has(model.Forbidden):
			return nil, fmt.Errorf("%w; rbac --artifacts prints the roles for this", err)
		case err != nil:
			return nil, err
		default:
			return content, nil
		}
	}
}

// locate takes no more than a Service's name and a path from an artifact's URL, which a tenant's controller may have written.
func locate(address, namespace string) (service, file string, _ error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return "", "", err
	}
	service, rest, _ := strings.Cut(parsed.Hostname(), ".")
	if file = path.Clean("/" + parsed.Path); len(validation.IsDNS1035Label(service)) > 0 || !strings.HasPrefix(rest+".", namespace+".svc.") {
		return "", "", fmt.Errorf("%s is no Service in %s", parsed.Hostname(), namespace)
	}
	return service, file, nil
}
