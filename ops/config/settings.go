// Package config defines the settings, and finds their values: in a YAML file,
// then in NIGHTSHIFT_* variables, then in flags, each overruling the last.
//
// A setting is a flag of one of the structs here, which commands embed. Its key
// in the file is the flag's name with underscores.
package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"time"

	"nightshift/catalog"
	"nightshift/ingest/fetch"
	"nightshift/ingest/kafka"
	"nightshift/models/lensing"
	"nightshift/preprocess/dust"
)

// All is every setting. The daemon uses them all.
type All struct {
	Database
	Kafka
	Sources
	Survey
	Dust
	Maps
	Device
	Service
	Schedule
	Retraining
	Logging
}

// Database says where the catalog is.
type Database struct {
	Database string `setting:"secret" group:"Postgres" placeholder:"URL" help:"Address of the catalog, such as postgres://nightshift@host/sky?sslmode=verify-full. The PG* variables and ~/.pgpass fill in what it leaves out."`
}

// Connect opens the catalog, whatever its schema, for a number of tile workers.
func (d Database) Connect(ctx context.Context, workers int) (*catalog.DB, error) {
	if d.Database == "" {
		return nil, errors.New("no database is set: give --database, NIGHTSHIFT_DATABASE, or database in the config file")
	}
	return catalog.Open(ctx, d.Database, workers)
}

// Catalog opens the catalog, and fails unless its schema is this program's.
func (d Database) Catalog(ctx context.Context) (*catalog.DB, error) {
	db, err := d.Connect(ctx, 0)
	if err != nil {
		return nil, err
	}
	if err := db.Check(ctx); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// Kafka says where announcements travel.
type Kafka struct {
	Brokers       []string `setting:"" group:"Kafka" placeholder:"HOST:PORT" help:"Brokers to ask for the cluster's layout."`
	Topic         string   `setting:"" group:"Kafka" default:"nightshift" help:"Topic of tonight's announcements. Backfills use this name with -backfill."`
	Group         string   `setting:"" group:"Kafka" default:"nightshift" help:"Consumer group, the same for all daemons of one catalog."`
	KafkaTLS      bool     `setting:"" group:"Kafka" name:"kafka-tls" help:"Connect with TLS. Each of the next three implies it."`
	KafkaCA       string   `setting:"" group:"Kafka" name:"kafka-ca" placeholder:"PEM" help:"Certificates to trust, in place of the system's."`
	KafkaCert     string   `setting:"" group:"Kafka" placeholder:"PEM" help:"Client certificate, for mutual TLS."`
	KafkaKey      string   `setting:"" group:"Kafka" placeholder:"PEM" help:"Its private key."`
	KafkaSASL     string   `setting:"" group:"Kafka" name:"kafka-sasl" default:"none" enum:"none,plain,scram-sha-256,scram-sha-512" help:"SASL mechanism: ${enum}."`
	KafkaUser     string   `setting:"" group:"Kafka" placeholder:"NAME" help:"SASL user."`
	KafkaPassword string   `setting:"secret" group:"Kafka" hidden:""`
}

// Cluster returns the means to reach the brokers. It does not connect.
func (k Kafka) Cluster() (*kafka.Cluster, error) {
	if len(k.Brokers) == 0 {
		return nil, errors.New("no Kafka broker is set: give --brokers, NIGHTSHIFT_BROKERS, or brokers in the config file")
	}
	return kafka.NewCluster(kafka.Config{
		Brokers: k.Brokers, Topic: k.Topic, Group: k.Group,
		TLS: k.KafkaTLS, CA: k.KafkaCA, Cert: k.KafkaCert, Key: k.KafkaKey,
		SASL: k.KafkaSASL, User: k.KafkaUser, Password: k.KafkaPassword,
	})
}

// Sources says which files may be read.
type Sources struct {
	Sources     []string `setting:"secret" group:"Files" placeholder:"PREFIX" help:"Folders, s3://bucket/prefix and https://host/prefix that announced files may lie under. Nothing else is read."`
	S3Endpoint  string   `setting:"" group:"Files" name:"s3-endpoint" default:"https://s3.amazonaws.com" help:"Server of s3:// sources."`
	S3Region    string   `setting:"" group:"Files" name:"s3-region" placeholder:"NAME" help:"Region of the buckets; by default the server is asked."`
	S3Role      bool     `setting:"" group:"Files" name:"s3-role" help:"Take credentials from the AWS role of this machine or pod."`
	S3AccessKey string   `setting:"secret" group:"Files" name:"s3-access-key" hidden:""`
	S3SecretKey string   `setting:"secret" group:"Files" name:"s3-secret-key" hidden:""`
}

// Store returns the reader of the sources, and of any more that are given.
func (s Sources) Store(more ...string) (*fetch.Store, error) {
	return fetch.New(append(more, s.Sources...), fetch.S3{
		Endpoint: s.S3Endpoint, Region: s.S3Region, AccessKey: s.S3AccessKey, SecretKey: s.S3SecretKey, Role: s.S3Role,
	})
}

// Survey names the survey of whatever does not name its own.
type Survey struct {
	Survey string `setting:"" group:"Science" default:"sdss" help:"Survey profile: a built-in one, or one of surveys in the config file."`
}

// Dust says where Galactic extinction comes from.
type Dust struct {
	Dust string   `setting:"" group:"Science" placeholder:"MAP" help:"Dust map: a folder of the SFD maps, or a HEALPix file."`
	EBV  *float64 `setting:"" group:"Science" name:"ebv" placeholder:"MAG" help:"One E(B-V) for the whole sky, in place of a map."`
}

// DustMap returns the map, or nil if neither setting is given.
func (d Dust) DustMap() (dust.Map, error) {
	switch {
	case d.Dust != "" && d.EBV != nil:
		return nil, errors.New("dust and ebv are both set: keep one")
	case d.EBV != nil:
		return dust.Constant(*d.EBV)
	case d.Dust != "":
		return dust.Open(d.Dust)
	}
	return nil, nil
}

// Maps is the set-up of convergence maps whose message and header state none.
type Maps struct {
	MapGalaxyDensity *float64 `setting:"" group:"Science" placeholder:"N" help:"Source galaxies per arcmin² of a map that does not say."`
	MapShapeNoise    *float64 `setting:"" group:"Science" placeholder:"SIGMA" help:"Shape noise of a map that does not say."`
	MapSourceNZ      string   `setting:"" group:"Science" name:"map-source-nz" placeholder:"NAME|FILE" help:"Source redshifts of a map that does not say."`
	MapSmoothing     *float64 `setting:"" group:"Science" placeholder:"ARCMIN" help:"Gaussian smoothing of a map that does not say."`
}

// Setup returns the settings as the lensing model takes them.
func (m Maps) Setup() (setup lensing.Setup, err error) {
	setup = lensing.Setup{GalaxyDensity: m.MapGalaxyDensity, ShapeNoise: m.MapShapeNoise, Smoothing: m.MapSmoothing}
	if m.MapSourceNZ != "" {
		setup.Sources, err = lensing.OpenSources(m.MapSourceNZ)
	}
	return setup, errors.Join(err, setup.Validate())
}

// Device says what runs the networks.
type Device struct {
	Device string `setting:"" group:"Science" default:"cpu" enum:"cpu,cuda" help:"What runs the networks: ${enum}."`
}

// Service is how the daemon runs.
type Service struct {
	Workers      int           `setting:"" group:"Service" placeholder:"N" help:"Tiles to work on at once; by default one more than the cores."`
	Memory       int           `setting:"" group:"Service" placeholder:"MIB" help:"Memory for the tiles in progress; by default 512 a worker. Tiles wait while it is used up, and one that needs more runs alone."`
	BandTimeout  time.Duration `setting:"" group:"Service" default:"30m" help:"How long a tile waits for its other bands before it is marked incomplete."`
	DrainTimeout time.Duration `setting:"" group:"Service" default:"25s" help:"How long tiles in progress get to finish after SIGTERM."`
	Listen       string        `setting:"" group:"Service" default:"127.0.0.1:8642" help:"Address of the status page, metrics and health checks, or off."`
}

// WorkerCount returns Workers, or its default.
func (s Service) WorkerCount() int { return cmp.Or(s.Workers, runtime.GOMAXPROCS(0)+1) }

// Check fails if a value is out of range.
func (s Service) Check() error {
	switch {
	case s.Workers < 0 || s.Workers > 1000:
		return fmt.Errorf("workers is %d, and must be from 1 to 1000", s.Workers)
	case s.Memory != 0 && s.Memory < 64:
		return fmt.Errorf("memory is %d, and must be at least 64 (MiB)", s.Memory)
	case s.BandTimeout <= 0 || s.DrainTimeout <= 0:
		return errors.New("band_timeout and drain_timeout must be positive, such as 30s or 2h")
	}
	return nil
}

// Logging is how the daemon reports.
type Logging struct {
	LogLevel  string `setting:"" group:"Service" default:"info" enum:"debug,info,warn,error" help:"Least level that is logged: ${enum}."`
	LogFormat string `setting:"" group:"Service" default:"text" enum:"text,json" help:"Form of a log line: ${enum}."`
}

// Logger returns a logger that writes to w.
func (l Logging) Logger(w io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(cmp.Or(l.LogLevel, "info"))) // the enum has checked it
	if l.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
}
