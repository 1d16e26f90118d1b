package install

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"
)

// The controller flags that are judged.
const (
	flagElection      = "enable-leader-election"
	flagAllNamespaces = "watch-all-namespaces"
	flagWebServerOnly = "web-server-only"
	flagSelector      = "watch-label-selector"
	flagRetryPeriod   = "leader-election-retry-period"
	flagLockName      = "leader-election-id"
	flagLockNamespace = "leader-election-namespace"
	flagStorageAddr   = "storage-addr"
	flagAdvertised    = "storage-adv-addr"
	flagEventsAddr    = "events-addr"

	// FlagStoragePath names the folder that holds artifacts.
	FlagStoragePath = "storage-path"
)

var (
	switches    = []string{flagElection, flagAllNamespaces, flagWebServerOnly}
	valuedFlags = []string{
		flagSelector, flagRetryPeriod, flagLockName, flagLockNamespace,
		flagStorageAddr, flagAdvertised, flagEventsAddr, FlagStoragePath,
	}
)

// ParseFlags picks the judged flags out of a command line as pflag would read
// them, after expanding $(VAR) as the kubelet would.
func ParseFlags(args []string, env map[string]string) map[string]string {
	var words []string
	for _, arg := range args {
		if arg = Expand(arg, env); strings.Contains(arg, " --") {
			// A whole command line, handed to a shell.
			words = append(words, shellWords(arg)...)
		} else {
			words = append(words, arg)
		}
	}

	flags := map[string]string{}
	for i := 0; i < len(words); i++ {
		flag, isFlag := strings.CutPrefix(words[i], "--")
		name, value, hasValue := strings.Cut(flag, "=")
		isSwitch := slices.Contains(switches, name)
		switch {
		case !isFlag || (!isSwitch && !slices.Contains(valuedFlags, name)):
		case hasValue:
			flags[name] = value
		case isSwitch:
			flags[name] = "true"
		case i+1 < len(words):
			i++
			flags[name] = words[i]
		}
	}
	return flags
}

// Expand replaces each $(NAME) that env defines, and each $$ by $.
func Expand(s string, env map[string]string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(s, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		s = after
		if rest, escaped := strings.CutPrefix(s, "$"); escaped {
			s = rest
		} else if reference, opened := strings.CutPrefix(s, "("); opened {
			name, rest, closed := strings.Cut(reference, ")")
			if value, defined := env[name]; closed && defined {
				out.WriteString(value)
				s = rest
				continue
			}
		}
		out.WriteByte('$')
	}
}

func shellWords(line string) []string {
	words, err := shlex.Split(line)
	if err != nil {
		return strings.Fields(line)
	}
	return words
}

func isOn(flags map[string]string, name string, byDefault bool) bool {
	on, err := strconv.ParseBool(flags[name])
	if err != nil {
		return byDefault
	}
	return on
}
