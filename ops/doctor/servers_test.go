package doctor

import (
	"crypto/tls"
	"net"
	"net/url"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"nightshift/ops/config"
	"nightshift/ops/testbed"
	"nightshift/preprocess/testenv"
)

func fakeBroker(t *testing.T, options ...kfake.Opt) []string {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	testenv.Must(t, err)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()
}

// hangingUp returns the address of a server that closes each connection.
func hangingUp(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestBroker(t *testing.T) {
	check := (*exam).broker
	expect(t, check, Fault, "no Kafka broker is set", unchanged)
	empty := fakeBroker(t, kfake.AllowAutoTopicCreation())
	for range 2 { // the first look made no topic
		expect(t, check, Warning, "topic nightshift is missing", func(s *config.All) { s.Brokers = empty })
	}
	expect(t, check, Fault, "kafka_tls", func(s *config.All) { s.Brokers, s.KafkaTLS = []string{hangingUp(t)}, true })

	certificate, err := testbed.NewCertificate(t.TempDir())
	testenv.Must(t, err)
	pair, err := tls.LoadX509KeyPair(certificate.Cert, certificate.Key)
	testenv.Must(t, err)
	guarded := fakeBroker(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}}),
		kfake.EnableSASL(), kfake.Superuser("PLAIN", "night", secret), kfake.SeedTopics(2, "nightshift", "nightshift-backfill"))
	with := func(ca, password string) func(*config.All) {
		return func(s *config.All) {
			s.Brokers, s.KafkaTLS, s.KafkaCA, s.KafkaSASL, s.KafkaUser, s.KafkaPassword = guarded, true, ca, "plain", "night", password
		}
	}
	expect(t, check, OK, "2 partitions", with(certificate.Cert, secret))
	expect(t, check, Fault, "set kafka_ca", with("", secret))
	expect(t, check, Fault, "kafka_password", with(certificate.Cert, secret+"!"))
}

func TestDatabase(t *testing.T) {
	check := (*exam).database
	at := func(address string, change func(*url.URL)) func(*config.All) {
		u, err := url.Parse(address)
		testenv.Must(t, err)
		change(u)
		return func(s *config.All) { s.Database.Database = u.String() }
	}
	same, guest := func(*url.URL) {}, func(u *url.URL) { u.User = url.UserPassword("guest", secret) }
	empty := testbed.Database(t)
	expect(t, check, Fault, "no database is set", unchanged)
	expect(t, check, Fault, "not a Postgres address", func(s *config.All) { s.Database.Database = "postgres://u:" + secret + "@[" })
	expect(t, check, Fault, "start Postgres", at(empty, func(u *url.URL) { u.Host = hangingUp(t) }))
	expect(t, check, Fault, "check the user and password", at(empty, guest))
	expect(t, check, Fault, "createdb", at(empty, func(u *url.URL) { u.Path = "/misspelt" }))
	expect(t, check, Fault, "the primary", at(empty, func(u *url.URL) { u.RawQuery += "&default_transaction_read_only=on" }))
	expect(t, check, Warning, "nightshift migrate", at(empty, same))
	if testbed.Value[bool](t, empty, `SELECT to_regnamespace('internal') IS NOT NULL`) {
		t.Error("the check made a schema")
	}
	testbed.Exec(t, empty, `CREATE USER guest PASSWORD '`+secret+`'`)
	defer testbed.Exec(t, empty, `DROP USER guest`)
	expect(t, check, Fault, "may not make one", at(empty, guest))

	_, full := prepared(t)
	expect(t, check, Fault, "may not write", at(full, guest))
	expect(t, check, Warning, "fsync is off", at(full, same))
	expect(t, check, Warning, "max_connections", func(s *config.All) { s.Database.Database, s.Workers = full, 1000 })
	testbed.Exec(t, full, `INSERT INTO internal.schema_versions (version_id, is_applied) VALUES (9999, true)`)
	expect(t, check, Fault, "or a later one", at(full, same))
}
