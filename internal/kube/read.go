package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/evidence"
)

const (
	pageSize = "500"
	maxPages = 200
)

// Get reads one object, and the server's clock.
func Get[T any](ctx context.Context, c *Client, r Request) (*T, time.Time, *evidence.Error) {
	var object *T
	date, err := c.call(ctx, r, func(body []byte) error {
		if r.Name != "" {
			// Any JSON decodes into any struct, a gateway's error included.
			var meta metav1.TypeMeta
			if err := json.Unmarshal(body, &meta); err == nil && (meta.Kind == "" || meta.Kind == "Status") {
				return errors.New("it is not the object")
			}
		}
		object = new(T)
		return json.Unmarshal(body, object)
	})
	return object, date, err
}

// List reads every page of a list, and the server's clock.
func List[T any](ctx context.Context, c *Client, r Request) ([]T, time.Time, *evidence.Error) {
	type page struct {
		metav1.TypeMeta
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []T             `json:"items"`
	}
	query := url.Values{"limit": {pageSize}}
	maps.Copy(query, r.Query)

	var items []T
	for range maxPages {
		r.Query = maps.Clone(query)
		var next page
		date, err := c.call(ctx, r, func(body []byte) error {
			next = page{}
			if err := json.Unmarshal(body, &next); err != nil {
				return err
			}
			if !strings.HasSuffix(next.Kind, "List") {
				return errors.New("it is not a list")
			}
			return nil
		})
		if err != nil {
			return nil, date, err
		}
		items = append(items, next.Items...)
		if next.Metadata.Continue == "" {
			return items, date, nil
		}
		query.Set("continue", next.Metadata.Continue)
	}
	return nil, time.Time{}, r.fail(evidence.Failed, fmt.Sprintf("the list has more than %d pages", maxPages))
}

// Text reads at most limit bytes of a plain reply.
func (c *Client) Text(ctx context.Context, r Request, limit int) (string, *evidence.Error) {
	r.keepBytes = limit
	var content string
	_, err := c.call(ctx, r, func(body []byte) error {
		content = string(body)
		return nil
	})
	return content, err
}

// Annotate sets one annotation. It is this package's only write.
func (c *Client) Annotate(ctx context.Context, r Request, key, value string) *evidence.Error {
	var patch struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.Annotations = map[string]string{key: value}
	body, err := json.Marshal(patch)
	if err != nil {
		return r.fail(evidence.Failed, err.Error())
	}
	r.mergePatch, r.Query = body, url.Values{"fieldManager": {"fluxverify"}}
	_, failure := c.call(ctx, r, func([]byte) error { return nil })
	return failure
}
