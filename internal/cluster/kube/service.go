package kube

import (
	"context"
	"net/http"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/pkg/waiters"
)

// Post sends JSON to a Service, once, through the API server's proxy. It returns the header
// of any reply, also beside an error, as the Service's status codes have their own meaning.
func (c *Client) Post(ctx context.Context, r Request, body []byte) (code int, _ http.Header, _ *model.Error) {
	if err := c.admit(r); err != nil {
		return 0, nil, err
	}
	r.body = body
	answer, err := waiters.Await(ctx, func() (*reply, error) {
		answer := &reply{}
		return answer, r.build(c.rest).Do(withReply(ctx, answer)).Error()
	})
	switch {
	case err == nil:
		return answer.code, answer.header, nil
	case answer == nil:
		return 0, nil, r.classifyTransport(err)
	default:
		return answer.code, answer.header, r.classify(answer, err)
	}
}
