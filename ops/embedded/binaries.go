package embedded

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres"
)

// oldestPostgres is the oldest major version that the catalog's schema runs on.
const oldestPostgres = 15

const downloadedPostgres = embeddedpostgres.V18

// installedPostgres lists where packages put the server, beside the PATH.
var installedPostgres = []string{"/usr/lib/postgresql/*/bin/postgres", "/usr/pgsql-*/bin/postgres"}

var majorVersion = regexp.MustCompile(`\d+`)

// postgresBinaries returns a folder with initdb and postgres: an installed
// server's if there is one, else a download's. major, unless it is empty, is
// the version that an existing cluster needs.
func postgresBinaries(major string, say func(string)) (string, error) {
	var servers []string
	if path, err := exec.LookPath("postgres"); err == nil {
		servers = append(servers, path)
	}
	for _, pattern := range installedPostgres {
		found, _ := filepath.Glob(pattern) // the patterns are valid
		servers = append(servers, found...)
	}
	for _, server := range servers {
		said, err := exec.Command(server, "--version").Output()
		if err != nil {
			continue
		}
		found := majorVersion.FindString(string(said))
		if n, _ := strconv.Atoi(found); n >= oldestPostgres && (major == "" || major == found) {
			server, err := filepath.EvalSymlinks(server)
			return filepath.Dir(server), err
		}
	}
	if major != "" && !strings.HasPrefix(string(downloadedPostgres), major+".") {
		return "", fmt.Errorf("this database was made by Postgres %s: install that version", major)
	}
	return downloadPostgres(say)
}

func downloadPostgres(say func(string)) (string, error) {
	cache := "/var/cache" // for root: a place that the server's own account can read
	if os.Geteuid() != 0 {
		var err error
		if cache, err = os.UserCacheDir(); err != nil {
			return "", err
		}
	}
	install := filepath.Join(cache, "nightshift", "postgres-"+string(downloadedPostgres))
	bin := filepath.Join(install, "bin")
	if _, err := os.Stat(bin); err == nil {
		return bin, nil
	}
	say("No Postgres is installed: downloading " + string(downloadedPostgres) + " to " + install)
	if err := os.MkdirAll(filepath.Dir(install), 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(install), "download")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)

	// The library downloads only as the first step of starting a server. Its
	// initdb is given a locale that does not exist, so that it stops there.
	unpacked := filepath.Join(scratch, "postgres")
	failure := embeddedpostgres.NewDatabase(embeddedpostgres.DefaultConfig().Version(downloadedPostgres).
		CachePath(scratch).BinariesPath(unpacked).RuntimePath(filepath.Join(scratch, "run")).
		Port(0).Locale("none").Logger(io.Discard)).Start()
	if _, err := os.Stat(filepath.Join(unpacked, "bin", "postgres")); err != nil {
		return "", fmt.Errorf("downloading Postgres (or install version %d or later): %w", oldestPostgres, failure)
	}
	// Another process may have won the race, with the same files.
	if err := os.Rename(unpacked, install); err != nil && !os.IsExist(err) {
		return "", err
	}
	return bin, nil
}
