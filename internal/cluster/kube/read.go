package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/fluxverify/kubectl-fluxverify/internal/cluster/access"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Get reads one object, or a path's document, into the fields that T has.
func Get[T any](ctx context.Context, c *Client, r Request) (*T, Stamp, *model.Error) {
	var object *T
	stamp, err := c.call(ctx, r, func(result rest.Result) error {
		body, _ := result.Raw()
		// Any JSON decodes into any struct, a gateway's error included.
		var typed metav1.TypeMeta
		if r.Rule.Resource != "" && json.Unmarshal(body, &typed) == nil && (typed.Kind == "" || typed.Kind == "Status") {
			return errors.New("it is not the object")
		}
		object = new(T)
		return json.Unmarshal(body, object)
	})
	return object, stamp, err
}

// List calls each on every item of a list. With a Version, T may be any struct,
// or unstructured; without, it is the kind's own type.
func List[T any](ctx context.Context, c *Client, r Request, each func(*T)) (Stamp, *model.Error) {
	return c.ListObjects(ctx, r, func(object runtime.Object) error {
		item, err := As[T](object)
		if err == nil {
			each(item)
		}
		return err
	})
}

// GetObject reads an object as ListObjects would.
func (c *Client) GetObject(ctx context.Context, r Request) (object runtime.Object, stamp Stamp, failure *model.Error) {
	stamp, failure = c.call(ctx, r, func(result rest.Result) (err error) {
		object, err = r.decode(result)
		return err
	})
	return object, stamp, failure
}

// ListObjects is List for any kind. The items are unstructured if the request has a Version.
func (c *Client) ListObjects(ctx context.Context, r Request, each func(runtime.Object) error) (Stamp, *model.Error) {
	if r.Version == "" {
		r.Accept = runtime.ContentTypeProtobuf + ", " + runtime.ContentTypeJSON
	}
	// The pager may still be fetching when ctx ends.
	var lastStamp atomic.Pointer[Stamp]
	err := waiters.List(ctx, func(ctx context.Context, options metav1.ListOptions) (list runtime.Object, _ error) {
		page := r
		page.Query = url.Values{"limit": {strconv.FormatInt(options.Limit, 10)}}
		if maps.Copy(page.Query, r.Query); options.Continue != "" {
			page.Query.Set("continue", options.Continue)
		}
		stamp, failure := c.call(ctx, page, func(result rest.Result) (err error) {
			if list, err = r.decode(result); err == nil && !meta.IsListType(list) {
				err = errors.New("it is not a list")
			}
			return err
		})
		if lastStamp.Store(&stamp); failure != nil {
			return nil, failure
		}
		return list, nil
	}, each)

	stamp := ptr.Deref(lastStamp.Load(), Stamp{})
	switch failure, isOurs := errors.AsType[*model.Error](err); {
	case err == nil || isOurs:
		return stamp, failure
	case ctx.Err() != nil:
		return stamp, r.classifyTransport(err)
	default:
		return stamp, r.fail(model.Failed, err.Error())
	}
}

func (r Request) decode(result rest.Result) (runtime.Object, error) {
	if r.Version == "" {
		return result.Get()
	}
	body, _ := result.Raw()
	// The scheme for unstructured objects would parse each item three times.
	var content map[string]any
	if err := utiljson.Unmarshal(body, &content); err != nil {
		return nil, err
	}
	reply := &unstructured.Unstructured{Object: content}
	if _, hasItems := content["items"]; !hasItems {
		return reply, nil
	} else if content["items"] == nil {
		content["items"] = []any{}
	}
	list, err := reply.ToList()
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		// The items of a built-in kind do not repeat it.
		if item := &list.Items[i]; item.GetKind() == "" {
			item.SetAPIVersion(list.GetAPIVersion())
			item.SetKind(strings.TrimSuffix(list.GetKind(), "List"))
		}
	}
	return list, nil
}

// As returns an item of a list as a T.
func As[T any](object runtime.Object) (*T, error) {
	if item, ok := any(object).(*T); ok {
		return item, nil
	}
	content, ok := object.(runtime.Unstructured)
	if !ok {
		return nil, fmt.Errorf("the list holds a %T", object)
	}
	item := new(T)
	return item, runtime.DefaultUnstructuredConverter.FromUnstructured(content.UnstructuredContent(), item)
}

// Text reads at most limit bytes of a plain reply.
func (c *Client) Text(ctx context.Context, r Request, limit int64) (string, *model.Error) {
	r.keepBytes = limit
	var content []byte
	_, failure := c.call(ctx, r, func(result rest.Result) (err error) {
		content, err = result.Raw()
		return err
	})
	return string(content), failure
}

// Annotate sets one annotation.
func (c *Client) Annotate(ctx context.Context, r Request, key, value string) *model.Error {
	var err error
	r.Query = url.Values{"fieldManager": {"fluxverify"}}
	if r.body, err = json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}}); err != nil {
		return r.fail(model.Failed, err.Error())
	}
	_, failure := c.call(ctx, r, func(rest.Result) error { return nil })
	return failure
}

// Review asks the API server whether it would allow someone else's request.
func (c *Client) Review(ctx context.Context, spec authorizationv1.SubjectAccessReviewSpec) (bool, *model.Error) {
	var err error
	r, review := Request{Rule: access.CreateReview}, authorizationv1.SubjectAccessReview{Spec: spec}
	if r.body, err = json.Marshal(review); err != nil {
		return false, r.fail(model.Failed, err.Error())
	}
	_, failure := c.call(ctx, r, func(result rest.Result) error { return result.Into(&review) })
	return review.Status.Allowed, failure
}
