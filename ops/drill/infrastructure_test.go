package drill

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	kafkago "github.com/segmentio/kafka-go"

	"nightshift/ingest/kafka"
	"nightshift/ops/testbed"
)

func TestKafkaSecurity(t *testing.T) {
	t.Parallel()
	broker := testbed.SharedKafka(t)
	passwordFile := filepath.Join(t.TempDir(), "password")
	must(t, os.WriteFile(passwordFile, []byte(testbed.Password+"\n"), 0o600))
	sasl := func(mechanism string) []string {
		return []string{"brokers", broker.SASL, "kafka_sasl", mechanism, "kafka_user", testbed.User, "kafka_password_file", passwordFile}
	}
	for name, settings := range map[string][]string{
		"mutual TLS": {"brokers", broker.Mutual, "kafka_cert", broker.Cert, "kafka_key", broker.Key},
		"PLAIN":      sasl("plain"), "SCRAM-256": sasl("scram-sha-256"), "SCRAM-512": sasl("scram-sha-512"),
	} {
		t.Run(name, func(t *testing.T) {
			s := siteOn(t, broker, testbed.Database(t))
			s.set(append(settings, "kafka_ca", broker.Cert)...)
			tile := s.simulate(1, 11)[0]
			s.serve()
			s.run(append([]string{"publish"}, tile.Frames...)...)
			s.await(tile.Tile, "done")

			s.set("kafka_password", "wrong-"+testbed.Password, "kafka_sasl", "plain", "kafka_user", testbed.User, "brokers", broker.SASL)
			said, err := s.command(append([]string{"publish"}, tile.Frames...)...).CombinedOutput()
			if err == nil || !strings.Contains(string(said), "SASL") || strings.Contains(string(said), testbed.Password) {
				t.Errorf("a wrong password gave %v: %s", err, said)
			}
		})
	}
}

func TestCompressedBatches(t *testing.T) {
	s := newSite(t)
	s.publish(kafka.Message{}) // makes the topic
	s.serve()
	codecs := []kafkago.Compression{kafkago.Gzip, kafkago.Snappy, kafkago.Lz4, kafkago.Zstd}
	for _, codec := range codecs {
		var batch []kafka.Message
		for i := range 5 {
			batch = append(batch, s.record(fmt.Sprintf(`{"tile": "%s-%d", "images": {"r": "/r.fits"}}`, codec, i)))
		}
		writer := &kafkago.Writer{
			Addr: kafkago.TCP(testbed.SharedKafka(t).Plain), Topic: s.topic, Compression: codec, RequiredAcks: kafkago.RequireAll,
			BatchSize: len(batch), Balancer: kafkago.BalancerFunc(func(kafka.Message, ...int) int { return 0 }), Transport: new(kafkago.Transport),
		}
		must(t, writer.WriteMessages(t.Context(), batch...))
		must(t, writer.Close())
	}
	s.settle()
	if n := s.count("tiles WHERE state = 'waiting'"); n != 5*len(codecs) {
		t.Errorf("%d tiles arrived", n)
	}
}

func TestDaemonStartsBeforeATopicThatItMayNotMake(t *testing.T) {
	s := newSite(t)
	broker := testbed.SharedKafka(t)
	allow := func(kind kafkago.ResourceType, name string, operation kafkago.ACLOperationType) kafkago.ACLEntry {
		return kafkago.ACLEntry{
			ResourceType: kind, ResourceName: name, ResourcePatternType: kafkago.PatternTypeLiteral, Principal: "User:*", Host: "*",
			Operation: operation, PermissionType: kafkago.ACLPermissionTypeAllow,
		}
	}
	_, err := (&kafkago.Client{Addr: kafkago.TCP(broker.Plain)}).CreateACLs(t.Context(), &kafkago.CreateACLsRequest{ACLs: []kafkago.ACLEntry{
		allow(kafkago.ResourceTypeCluster, "kafka-cluster", kafkago.ACLOperationTypeDescribe),
		allow(kafkago.ResourceTypeTopic, s.topic, kafkago.ACLOperationTypeRead),
	}})
	must(t, err)
	s.set("brokers", broker.Mutual, "kafka_ca", broker.Cert, "kafka_cert", broker.Cert, "kafka_key", broker.Key)
	daemon := s.serve()
	testbed.Await(t, "the daemon to miss its topic", func() bool { return strings.Contains(daemon.Log(), s.topic+" does not exist") })
	tile := s.simulate(1, 12)[0]
	s.publish(tileMessage(tile.Tile, tile.Frames, onDisk))
	s.await(tile.Tile, "done")
}

func TestPostgresOverTLSAndThroughPgBouncer(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T) (direct, daemon string){
		"TLS": func(t *testing.T) (string, string) {
			server := testbed.NewPostgres(t)
			return server.URL, server.UseTLS(t)
		},
		"PgBouncer": func(t *testing.T) (string, string) {
			database := testbed.Database(t)
			return database, testbed.PgBouncer(t, database)
		},
	} {
		t.Run(name, func(t *testing.T) {
			direct, address := connect(t)
			s := siteOn(t, testbed.SharedKafka(t), address)
			s.database = direct
			tiles := s.simulate(6, 13)
			daemon := s.serve()
			s.run("labels", "import", tiles[0].Truth)
			s.run("publish", s.dir)
			for _, tile := range tiles {
				s.await(tile.Tile, "done")
			}
			s.checkRows(tiles[0].Tile, tiles[0].Frames)
			wantText(t, "the export", s.run("export", "--query", "SELECT tile FROM galaxies WHERE z_spec IS NOT NULL"), tiles[0].Tile)
			if strings.Contains(daemon.Log(), "level=ERROR") {
				t.Error("the daemon logged an error")
			}
		})
	}
}

func (s *site) useS3(server *testbed.S3) {
	s.set("sources", "s3://"+testbed.Bucket+"/r", "s3_endpoint", server.Endpoint, "s3_access_key", testbed.User, "s3_secret_key", testbed.Password)
}

// upload copies a file to a key, and returns its URI.
func upload(t testing.TB, server *testbed.S3, key, path string) string {
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, server.Put(key, data))
	return "s3://" + testbed.Bucket + "/" + key
}

func TestBucketNotificationsAndBackfill(t *testing.T) {
	s := newSite(t)
	server := testbed.NewS3(t)
	s.useS3(server)
	tiles := s.simulate(2, 14)
	s.serve()
	notify := func(event, key string) string {
		return fmt.Sprintf(`{"Records": [{"eventName": %q, "s3": {"bucket": {"name": %q}, "object": {"key": %q}}}]}`, event, testbed.Bucket, key)
	}
	s.publish(`{"Service": "Amazon S3", "Event": "s3:TestEvent"}`, notify("s3:ObjectRemoved:Delete", "r/frame-r-gone.fits"))
	for b, band := range strings.Split("ugriz", "") {
		upload(t, server, "r/frame-"+band+"-t 1+2.fits", tiles[0].Frames[b])
		upload(t, server, "r/old/"+filepath.Base(tiles[1].Frames[b]), tiles[1].Frames[b])
		if b%2 == 0 {
			s.publish(notify("s3:ObjectCreated:Put", "r%2Fframe-"+band+"-t+1%2B2.fits")) // MinIO
		} else {
			s.publish(notify("ObjectCreated:CompleteMultipartUpload", "r/frame-"+band+"-t+1%2B2.fits")) // AWS
		}
	}
	s.run("publish", "s3://"+testbed.Bucket+"/r/old")
	s.publish(tileMessage("absent", tiles[0].Frames, below("s3://"+testbed.Bucket+"/r/absent")),
		tileMessage("beside", tiles[0].Frames, below("s3://"+testbed.Bucket+"/r2")))
	wantText(t, "the cause", s.await("absent", "failed"), "NoSuchKey")
	wantText(t, "the cause", s.await("beside", "failed"), "outside the configured sources")
	for i, name := range []string{"t 1+2", tiles[1].Tile} {
		s.await(name, "done")
		s.checkRows(name, tiles[i].Frames)
	}
	if s.settle(); s.count("tiles") != 4 {
		t.Error("a test event or a deletion is in the ledger")
	}
}

func TestSecretsReachNeitherLogNorLedger(t *testing.T) {
	s := newSite(t)
	tile := s.simulate(1, 15)[0]
	web := s.web(func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		if password != "source-secret" || r.URL.Query().Get("signature") != "signed-secret" {
			w.WriteHeader(http.StatusForbidden)
			return false
		}
		return true
	})
	s.set("sources", strings.Replace(web.URL, "://", "://user:source-secret@", 1)+"/open")
	daemon := s.serve("--log-level=debug")
	signed := func(suffix string) func(string) string {
		return func(path string) string { return below(web.URL+"/open")(path) + suffix }
	}
	s.publish(tileMessage("good", tile.Frames, signed("?signature=signed-secret")),
		tileMessage("bad", tile.Frames, signed(".gone?signature=signed-secret")),
		`{"tile": "typed", "images": {"r": "https://user:typed-secret@127.0.0.1/r.fits"}}`, `password=broken-secret`)
	s.await("good", "done")
	s.await("bad", "failed")
	s.await("typed", "failed")
	s.settle()
	database, err := url.Parse(s.database)
	must(t, err)
	password, _ := database.User.Password()
	shown := daemon.Log() + s.run("tiles", "list", "--json") + s.run("tiles", "show", "bad") +
		strings.Join(testbed.Column[string](t, s.database, "SELECT t::text FROM tiles t"), "\n")
	for _, secret := range []string{"-secret", password} {
		if i := strings.Index(shown, secret); i >= 0 {
			t.Errorf("a secret is shown: %s", shown[max(0, i-200):i+len(secret)])
		}
	}
}
