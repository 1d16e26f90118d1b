package verify_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/fluxverify/kubectl-fluxverify/pkg/verify"
)

func ExampleRun() {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	report, err := verify.Run(context.Background(), config, verify.Options{Timeout: 5 * time.Minute, ExpectVersion: "v2.8.8"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Verdict)
	for _, cause := range report.Causes {
		fmt.Println(cause.Summary, cause.Fix)
	}
}

func ExampleReplay() {
	recording, err := os.Open("../../testdata/recordings/probes-blocked.jsonl")
	if err != nil {
		log.Fatal(err)
	}
	report, err := verify.Replay(recording, verify.Caller{})
	recording.Close()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Verdict, report.Causes[0].Code)
	// Output: fail ProbesBlocked
}
