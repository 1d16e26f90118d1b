package convert

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/model"
	"github.com/fluxverify/kubectl-fluxverify/internal/text"
)

const (
	maxLogLines = 20
	// maxParsedLine spares the JSON parser lines that list a whole inventory.
	maxParsedLine = 64 << 10
)

var (
	// usageLine matches a flag's help, which would crowd out the error and could be taken for one.
	usageLine = regexp.MustCompile(`^\s+(?:-|\w)`)
)

// Log keeps the lines of a timestamped tail that could explain a failure. It
// returns nil if the kubelet had no log to give.
func Log(tail string) *model.Log {
	if strings.HasPrefix(tail, "unable to retrieve container logs") || strings.HasPrefix(tail, "failed to try resolving symlinks") {
		return nil
	}
	log := &model.Log{Empty: strings.TrimSpace(tail) == ""}
	for raw := range strings.Lines(text.MaskLog(tail)) {
		if line, keep := logLine(strings.TrimRight(raw, "\r\n")); keep {
			line.Text = text.MaskRandom(line.Text)
			log.Lines = append(log.Lines, line)
		}
	}
	log.Lines = log.Lines[max(len(log.Lines)-maxLogLines, 0):]
	return log
}

// cutTimestamp takes off the time that the kubelet puts before a line. That is zero if there is none.
func cutTimestamp(raw string) (time.Time, string) {
	stamp, message, _ := strings.Cut(raw, " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil {
		return time.Time{}, raw
	}
	return at.UTC(), message
}

func logLine(raw string) (line model.LogLine, keep bool) {
	line.At, raw = cutTimestamp(raw)
	if len(raw) > maxParsedLine {
		return line, false
	}
	if !strings.HasPrefix(raw, "{") {
		line.Text = raw
		return line, strings.TrimSpace(raw) != "" && !usageLine.MatchString(raw)
	}

	var entry struct {
		Level     string `json:"level"`
		Message   string `json:"msg"`
		Error     string `json:"error"`
		Err       string `json:"err"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	}
	_ = json.Unmarshal([]byte(raw), &entry) // A field of another type spoils only itself.
	line.Text = entry.Message
	failure := cmp.Or(entry.Error, entry.Err)
	if failure != "" {
		line.Text += ": " + failure
	}
	if entry.Namespace != "" && entry.Name != "" {
		line.Object = entry.Namespace + "/" + entry.Name
	}
	// client-go reports a failed list at the info level, without an error field.
	routine := entry.Level == "info" || entry.Level == "debug"
	return line, line.Text != "" && (!routine || failure != "" || strings.Contains(strings.ToLower(entry.Message), "failed to"))
}
