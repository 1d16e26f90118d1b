package parallel

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestMapRunsAllAtOnceAndKeepsTheOrder(t *testing.T) {
	var started sync.WaitGroup
	started.Add(3)
	got := Map([]int{1, 2, 3}, func(n int) int {
		started.Done()
		started.Wait()
		return n * n
	})
	if !slices.Equal(got, []int{1, 4, 9}) {
		t.Errorf("got %v", got)
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.HasPrefix(got, "a bug") {
			t.Errorf("recovered %q", got)
		}
	}()
	Do(func() {}, func() { Do(func() { panic("a bug") }) })
}
