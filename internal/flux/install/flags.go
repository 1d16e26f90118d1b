package install

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

// The controller flags that are judged.
const (
	// flagElectionTTL is ingress-nginx's, which renews four times in it.
	flagElectionTTL      = "election-ttl"
	flagGates            = "feature-gates"
	flagNoCrossNamespace = "no-cross-namespace-refs"
	flagAllNamespaces    = "watch-all-namespaces"
	flagWebServerOnly    = "web-server-only"
	flagSelector         = "watch-label-selector"
	flagRetryPeriod      = "leader-election-retry-period"
	flagStorageAddr      = "storage-addr"
	flagAdvertised       = "storage-adv-addr"
	flagEventsAddr       = "events-addr"
	flagNoRemoteBases    = "no-remote-bases"
	flagCustomStage      = "custom-apply-stage-kinds"
	flagDefaultAccount   = "default-service-account"

	// FlagStoragePath names the folder that holds artifacts.
	FlagStoragePath = "storage-path"
)

var (
	valuedFlags = []string{flagSelector, flagGates, flagStorageAddr, flagAdvertised, flagEventsAddr, flagDefaultAccount, flagCustomStage, FlagStoragePath}

	flagName = regexp.MustCompile(`^[a-zA-Z][\w.-]*$`)
	// electionFlag and lockFlag are how controllers in general spell these.
	electionFlag = regexp.MustCompile(`^(?:enable[-_])?leader[-_]?[eE]lect(?:ion)?(?:[-_]enabled?)?$`)
	lockFlag     = regexp.MustCompile(`(?i)(?:elect|leader|lease|lock).*(?:id|name|namespace|period|ttl)$`)
)

// ParseFlags reads a command line as pflag would, after expanding $(VAR) as the
// kubelet would. It keeps each flag's name, but a value only if it is judged, or
// is a boolean, a number or a duration, since others can be secrets.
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
		name, value, hasValue := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		kind, typed := profile.FlagType(name)
		valued := slices.Contains(valuedFlags, name) || lockFlag.MatchString(name) || (typed && kind != profile.Bool)
		// Go's own flag package takes one dash, but so could the value of the flag before.
		isFlag := strings.HasPrefix(words[i], "--") || (strings.HasPrefix(words[i], "-") && (valued || electionFlag.MatchString(name)))
		if !hasValue && valued && isFlag && i+1 < len(words) {
			i++
			value, hasValue = words[i], true
		}
		switch _, notBoolean := strconv.ParseBool(value); {
		case !isFlag || !flagName.MatchString(name):
		case !hasValue:
			flags[name] = "true"
		case name == flagGates:
			flags[name] = strings.TrimPrefix(flags[name]+","+value, ",")
		case valued || typed || notBoolean == nil:
			flags[name] = value
		default:
			flags[name] = ""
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

// asksForElection goes by the usual spellings, for a controller with no profile.
func asksForElection(flags map[string]string) bool {
	for name := range flags {
		if electionFlag.MatchString(name) && isOn(flags, name, false) {
			return true
		}
	}
	return false
}

// lockNamespaceIn goes by the usual spellings too.
func lockNamespaceIn(flags map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if lockFlag.MatchString(name) && strings.HasSuffix(name, "namespace") {
			return flags[name]
		}
	}
	return ""
}
