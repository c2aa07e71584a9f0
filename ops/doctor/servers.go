package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/segmentio/kafka-go"

	"nightshift/catalog"
)

// leastPostgres is the first version in which a reader cannot create tables in public.
const leastPostgres = 15

func (e *exam) broker(ctx context.Context) {
	cluster, err := e.settings.Cluster()
	if e.failed(err, "see the Kafka settings in nightshift serve --help; for a trial, serve --embedded DIR needs no broker") {
		return
	}
	defer cluster.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, backfill := range []bool{false, true} {
		lane := cluster.Lane(backfill)
		positions, err := cluster.Positions(ctx, lane)
		var lag, lost int64
		for _, p := range positions {
			lag, lost = lag+p.Lag(), lost+p.Lost()
		}
		switch {
		case errors.Is(err, kafka.UnknownTopicOrPartition):
			e.warn(fmt.Sprintf("the brokers answer, but topic %s is missing or has no leader", lane.Topic),
				"serve makes it if the cluster allows; otherwise create it, or set topic")
		case errors.Is(err, kafka.GroupCoordinatorNotAvailable), errors.Is(err, kafka.GroupLoadInProgress):
			e.warn(fmt.Sprintf("topic %s exists, but group %s has no coordinator yet", lane.Topic, lane.Group),
				"a new cluster has one within seconds; if this stays, it has fewer brokers than offsets.topic.replication.factor")
		case e.failed(err, mendKafka(err)):
			return
		case lost > 0:
			e.warn(fmt.Sprintf("retention deleted %d announcements of topic %s before they were read", lost, lane.Topic),
				"publish their files again, and raise the topic's retention.ms")
		default:
			e.ok("topic %s has %d partitions, and %d messages that group %s has not read", lane.Topic, len(positions), lag, lane.Group)
		}
	}
}

func mendKafka(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case untrusted:
		return "set kafka_ca to the certificate that signed the broker's, and use a name that the broker's holds"
	case errors.Is(err, kafka.SASLAuthenticationFailed), errors.Is(err, kafka.UnsupportedSASLMechanism):
		return "check kafka_sasl, kafka_user and kafka_password"
	case errors.Is(err, kafka.TopicAuthorizationFailed), errors.Is(err, kafka.GroupAuthorizationFailed):
		return "grant the user Read and Describe on the topic and the group, and on both with -backfill"
	case plain, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the broker hung up: make kafka_tls and kafka_sasl match its listener, and check kafka_user and kafka_password"
	}
	return "start Kafka, or correct brokers; this machine must also reach each broker's advertised.listeners"
}

func (e *exam) database(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	db, err := e.settings.Connect(ctx, e.settings.WorkerCount())
	if e.failed(err, mendPostgres(err)) {
		return
	}
	defer db.Close()
	s, err := db.Server(ctx)
	if e.failed(err, "run the version of nightshift that last migrated this catalog, or a later one") {
		return
	}
	own := fmt.Sprintf("connect as the user that owns database %s (createdb --owner %s makes one)", s.Database, s.User)
	switch {
	case s.Major < leastPostgres:
		e.fault(fmt.Sprintf("Postgres %d is too old", s.Major), fmt.Sprintf("use Postgres %d or later", leastPostgres))
	case s.ReadOnly:
		e.fault("the database is read-only, as a standby is", "connect to the primary")
	case !s.MayWrite:
		e.fault(fmt.Sprintf("user %s may not write the catalog", s.User), own)
	case s.Schema == 0 && !s.MayCreate:
		e.fault(fmt.Sprintf("there is no catalog, and user %s may not make one", s.User), own)
	case s.Schema < catalog.SchemaVersion():
		e.warn(fmt.Sprintf("the schema is at version %d of %d", s.Schema, catalog.SchemaVersion()), "run nightshift migrate; serve also does so when it starts")
	default:
		e.ok("Postgres %d, database %s, user %s, schema %d", s.Major, s.Database, s.User, s.Schema)
	}
	if !s.Durable {
		e.warn("fsync is off, so a power cut can corrupt the catalog", "set fsync = on in postgresql.conf")
	}
	if !s.Pooled && s.Wanted > s.Connections {
		e.warn(fmt.Sprintf("a daemon opens up to %d connections, and the server takes %d", s.Wanted, s.Connections),
			"lower workers, raise max_connections, or use PgBouncer")
	}
}

func mendPostgres(err error) string {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case refused && strings.HasPrefix(refusal.Code, "28"):
		return "check the user and password in database, and the server's pg_hba.conf"
	case refused && refusal.Code == "3D000":
		return "make the database with createdb, or correct its name in database"
	case untrusted:
		return "add sslrootcert=FILE to database, and use a host name that the server's certificate holds"
	}
	return "start Postgres, or correct database; for a trial, serve --embedded DIR needs no server"
}
