package waiters

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
)

const (
	// pageSize keeps ten thousand objects to a few round trips, and a page to a few megabytes.
	pageSize = 1000
	maxPages = 200
)

// List calls each on every item of a list, as the API server has it now. It holds
// only a few pages at a time, so each must copy what it keeps.
func List(ctx context.Context, page pager.ListPageFunc, each func(runtime.Object) error) error {
	pages := 0
	list := pager.ListPager{PageSize: pageSize, PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if pages++; pages > maxPages {
			return nil, fmt.Errorf("the list has more than %d pages", maxPages)
		}
		return page(ctx, options)
	}}
	return list.EachListItem(ctx, metav1.ListOptions{}, each)
}
