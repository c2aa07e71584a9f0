package testbed

import "testing"

// CutOff makes one Database refuse everyone, until mend is called.
func CutOff(t testing.TB, url string) (mend func()) {
	t.Helper()
	server, _ := postgres() // which gave url
	name := Value[string](t, url, "SELECT current_database()")
	Exec(t, server.URL, "ALTER DATABASE "+name+" ALLOW_CONNECTIONS false")
	Exec(t, server.URL, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", name)
	return func() { Exec(t, server.URL, "ALTER DATABASE "+name+" ALLOW_CONNECTIONS true") }
}
