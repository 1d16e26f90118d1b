package main

import (
	"encoding/json"
	"fmt"
	"net/http"

	eventv1 "github.com/fluxcd/pkg/apis/event/v1beta1"
)

// logEvent has no Providers. It logs what one would make a commit status of.
func logEvent(w http.ResponseWriter, r *http.Request) {
	var event eventv1.Event
	if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	fmt.Println("event:", event.InvolvedObject.Name, event.Metadata[eventv1.Group+"/"+eventv1.MetaCommitKey], event.Severity, event.Reason)
	w.WriteHeader(http.StatusAccepted)
}
