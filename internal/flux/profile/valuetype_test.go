package profile

import "testing"

func TestCheckValue(t *testing.T) {
	arguments, _ := Embedded().Arguments(KustomizeController, ParseVersion("v1.8.5"))
	for _, tc := range []struct{ flag, value, want string }{
		{"requeue-dependency", "5", "--requeue-dependency takes a duration with a unit, such as 30s"},
		{"requeue-dependency", "1m30s", ""},
		{"requeue-dependency", "0", ""},
		{"requeue-dependency", "", ""},
		{"requeue-dependency", "${REQUEUE}", ""},
		{"concurrent", "20", ""},
		{"concurrent", "2.5", "--concurrent takes a whole number"},
		{"interval-jitter-percentage", "300", "--interval-jitter-percentage takes a whole number from 0 to 255"},
		{"watch-all-namespaces", "False", ""},
		{"watch-all-namespaces", "no", "--watch-all-namespaces takes true or false"},
		{"default-service-account", "5", ""},
		{"absent", "5", ""},
	} {
		var got string
		if err := arguments.CheckValue(tc.flag, tc.value); err != nil {
			got = err.Error()
		}
		if got != tc.want {
			t.Errorf("--%s=%s: got %q, want %q", tc.flag, tc.value, got, tc.want)
		}
	}
}

func TestFlagType(t *testing.T) {
	for flag, want := range map[string]ValueType{"requeue-dependency": "duration", "watch-all-namespaces": Bool, "events-addr": "", "absent": ""} {
		if got, found := FlagType(flag); got != want || found != (want != "") {
			t.Errorf("--%s: got %q and %v, want %q", flag, got, found, want)
		}
	}
}
