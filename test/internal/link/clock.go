package link

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// secondsLayout stops before the fraction and the zone, which a shift leaves as they are.
const secondsLayout = "2006-01-02T15:04:05"

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// ShiftDate moves only the Date header, as a gateway with a wrong clock does.
func ShiftDate(offset time.Duration) Fault {
	return func(upstream http.Handler) http.Handler {
		return rewrite(upstream, func(header http.Header, body []byte) []byte {
			shiftDate(header, offset)
			return body
		})
	}
}

// ShiftCluster moves the Date header and every timestamp in the body. The client
// cannot tell this from its own clock being off by as much the other way.
func ShiftCluster(offset time.Duration) Fault {
	return func(upstream http.Handler) http.Handler {
		return rewrite(withoutProtobuf(upstream), func(header http.Header, body []byte) []byte {
			shiftDate(header, offset)
			return timestamp.ReplaceAllFunc(body, func(text []byte) []byte {
				moment, err := time.Parse(secondsLayout, string(text))
				if err != nil {
					return text
				}
				return moment.Add(offset).AppendFormat(nil, secondsLayout)
			})
		})
	}
}

func shiftDate(header http.Header, offset time.Duration) {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		header.Set("Date", date.Add(offset).Format(http.TimeFormat))
	}
}

// withoutProtobuf makes the API server answer in JSON, where timestamps are text.
func withoutProtobuf(upstream http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		accepted := slices.DeleteFunc(strings.Split(r.Header.Get("Accept"), ","), func(mediaType string) bool {
			return strings.Contains(mediaType, "protobuf")
		})
		r.Header.Set("Accept", strings.Join(accepted, ","))
		upstream.ServeHTTP(w, r)
	})
}
