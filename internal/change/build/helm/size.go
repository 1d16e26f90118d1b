package helm

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
)

// checkSize refuses a release that would not fit in the Secret where Helm keeps it, as JSON, gzipped, in base64.
// The size is an estimate, so a release within a twentieth of the limit is let through.
func (r *renderer) checkSize(objects []encodedObject) error {
	const limit = corev1.MaxSecretSize + corev1.MaxSecretSize/20
	fits := func(size int) bool { return base64.StdEncoding.EncodedLen(size) <= limit }

	rest, restSize := []any{r.values.set}, len(r.Values.Inline)
	for _, source := range r.Values.From {
		restSize += len(source.Text)
	}
	for _, o := range objects {
		rest, restSize = append(rest, json.RawMessage(o.JSON)), restSize+len(o.JSON)
	}
	chartSize := 0
	for _, file := range r.chart.root.Raw {
		chartSize += len(file.Data)
	}
	// Nothing grows as it is compressed, and most releases fit without it.
	if fits(chartSize+restSize) || fits(r.chart.storedSize()+restSize) {
		return nil
	}
	if size := r.chart.storedSize() + compressedSize(rest); !fits(size) {
		return errors.New("the release is too large for the 1 MiB of the Secret that Helm stores it in")
	}
	return nil
}

func compressedSize(value any) int {
	var size byteCounter
	// The level is valid, the value came from JSON, and a counter takes any write.
	compressor, _ := gzip.NewWriterLevel(&size, gzip.BestCompression)
	_ = json.NewEncoder(compressor).Encode(value)
	_ = compressor.Close()
	return int(size)
}

type byteCounter int

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}
