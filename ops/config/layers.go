package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"

	"nightshift/preprocess/survey"
)

// DefaultPath is the file that is read, if it exists, when none is named.
const DefaultPath = "/etc/nightshift/nightshift.yaml"

const (
	envPrefix = "NIGHTSHIFT_"
	// fileSuffix on a secret's key makes its value the path of a file that holds the secret.
	fileSuffix = "_file"
)

// Layers holds the settings of the environment and of the file.
type Layers struct {
	// Path is the file that was read, or empty.
	Path string
	// Surveys holds the built-in profiles and the file's.
	Surveys survey.Set

	env, file map[string]any // a string, or a list of them
}

// Load reads the NIGHTSHIFT_* variables of environ, and the file at path or
// else at NIGHTSHIFT_CONFIG or DefaultPath. An unknown setting is an error.
func Load(path string, environ []string) (*Layers, error) {
	l := &Layers{Surveys: survey.Builtin(), env: map[string]any{}, file: map[string]any{}}
	keys := knownKeys()
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		key, ours := strings.CutPrefix(name, envPrefix)
		if key = strings.ToLower(key); !ours || value == "" {
			continue
		}
		switch near := nearest(key, keys); {
		case key == "config":
			path = cmp.Or(path, value)
		case near == key:
			l.env[key] = value
		case near != "" && !serviceLink.MatchString(key):
			return nil, fmt.Errorf("%s is not a setting: did you mean %s?", name, envPrefix+strings.ToUpper(near))
		}
	}
	data, err := os.ReadFile(cmp.Or(path, DefaultPath))
	if path == "" && errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the config file: %w", err)
	}
	l.Path = cmp.Or(path, DefaultPath)
	if err := l.parse(data, keys); err != nil {
		return nil, fmt.Errorf("%s: %w", l.Path, err)
	}
	return l, nil
}

// serviceLink matches the variables that Kubernetes sets for a Service whose
// name begins with nightshift.
var serviceLink = regexp.MustCompile(`(^|_)(port|service)(_|$)`)

func (l *Layers) parse(data []byte, keys []string) error {
	var nodes map[string]yaml.Node
	if err := yaml.Unmarshal(data, &nodes); err != nil {
		return err
	}
	for _, written := range slices.Sorted(maps.Keys(nodes)) {
		node, key := nodes[written], keyOf(written)
		var err error
		switch {
		case node.Tag == "!!null" && (key == "surveys" || slices.Contains(keys, key)):
		case key == "surveys":
			err = addSurveys(l.Surveys, &node)
		case !slices.Contains(keys, key):
			err = unknown(written, nearest(key, append(keys, "surveys")))
		case node.Kind == yaml.SequenceNode:
			var list []any
			err = node.Decode(&list)
			l.file[key] = list
		default:
			var value string
			if node.Decode(&value) != nil {
				err = fmt.Errorf("%s takes a value or a list, not further settings", written)
			}
			l.file[key] = value
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", node.Line, err)
		}
	}
	return nil
}

func keyOf(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "_")) }

func unknown(key, near string) error {
	if near == "" {
		return fmt.Errorf("%s is not a setting", key)
	}
	return fmt.Errorf("%s is not a setting: did you mean %s?", key, near)
}

// nearest returns the key that is most like key, or "" if none is much like it.
func nearest(key string, keys []string) string {
	best, least := "", float64(2+len(key)/4)
	letters := func(s string) []byte { return slices.Sorted(slices.Values([]byte(s))) }
	for _, k := range keys {
		distance := float64(levenshtein.ComputeDistance(key, k))
		if distance == 2 && slices.Equal(letters(key), letters(k)) {
			distance = 0.5 // two letters that changed places are nearer than one that is wrong
		}
		if distance < least {
			best, least = k, distance
		}
	}
	return best
}

// Flags returns the flag of each setting.
func Flags() []*kong.Flag {
	return slices.DeleteFunc(kong.Must(&All{}).Model.Flags, func(f *kong.Flag) bool { return !f.Tag.Has("setting") })
}

func knownKeys() []string {
	var keys []string
	for _, flag := range Flags() {
		keys = append(keys, keyOf(flag.Name))
		if flag.Tag.Get("setting") == "secret" {
			keys = append(keys, keyOf(flag.Name)+fileSuffix)
		}
	}
	return keys
}

// Survey returns the named profile, or for "" the configured one.
func (l *Layers) Survey(name string) (*survey.Profile, error) {
	fromEnv, _ := l.env["survey"].(string)
	fromFile, _ := l.file["survey"].(string)
	return l.Surveys.Get(cmp.Or(name, fromEnv, fromFile, "sdss"))
}

// rivals are settings of which the uppermost layer's replaces the other's too.
var rivals = map[string]string{"dust": "ebv", "ebv": "dust"}

// Resolve is a kong.ResolverFunc: it gives a setting that no flag gave.
func (l *Layers) Resolve(parsed *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	key := keyOf(flag.Name)
	rivalGiven := func(p *kong.Path) bool { return p.Flag != nil && p.Flag.Name == rivals[key] }
	if !flag.Tag.Has("setting") || slices.ContainsFunc(parsed.Path, rivalGiven) {
		return nil, nil
	}
	for _, layer := range []map[string]any{l.env, l.file} {
		if value, ok := layer[key]; ok {
			return value, nil
		}
		if path, ok := layer[key+fileSuffix].(string); ok {
			secret, err := os.ReadFile(path)
			return strings.TrimRight(string(secret), "\r\n"), err
		}
		if _, ok := layer[rivals[key]]; ok {
			break
		}
	}
	return nil, nil
}

// Defaults returns each setting at its default.
func Defaults() All {
	var all All
	_ = kong.ApplyDefaults(&all) // a test checks that they parse
	return all
}
