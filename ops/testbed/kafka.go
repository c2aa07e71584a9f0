package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"nightshift/ingest/kafka"
	"nightshift/preprocess/testenv"
)

// The credentials of a Kafka's SASL listener and of an S3 server.
const (
	User     = "astronomer"
	Password = "correct-horse-battery"
)

// Kafka is one node of Apache Kafka, which makes no topic unasked.
type Kafka struct {
	Process
	// Plain, Mutual and SASL are its listeners: no security, TLS with a client
	// certificate, and TLS with PLAIN or SCRAM. Only Plain is above the ACLs.
	Plain, Mutual, SASL string
	Certificate
}

const kafkaProperties = `
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@%[1]s
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
listeners=CONTROLLER://%[1]s,PLAINTEXT://%[2]s,SSL://%[3]s,SASL_SSL://%[4]s
advertised.listeners=PLAINTEXT://%[2]s,SSL://%[3]s,SASL_SSL://%[4]s
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
log.dirs=%[5]s/log
ssl.keystore.type=PEM
ssl.keystore.location=%[5]s/server.pem
ssl.truststore.type=PEM
ssl.truststore.location=%[5]s/server.crt
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[6]s="%[7]s";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
allow.everyone.if.no.acl.found=true
super.users=User:ANONYMOUS
auto.create.topics.enable=false
message.max.bytes=67108864
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
log.cleaner.dedupe.buffer.size=4194304
log.retention.check.interval.ms=500
log.initial.task.delay.ms=500
`

func startKafka(jars, dir string) (*Kafka, error) {
	k := &Kafka{Plain: Address(), Mutual: Address(), SASL: Address()}
	err := os.MkdirAll(dir, 0o700)
	if err != nil {
		return nil, err
	}
	properties := filepath.Join(dir, "server.properties")
	k.Certificate, err = NewCertificate(dir)
	text := fmt.Appendf(nil, kafkaProperties, Address(), k.Plain, k.Mutual, k.SASL, dir, User, Password)
	if err := errors.Join(err, os.WriteFile(properties, text, 0o600)); err != nil {
		return nil, err
	}
	java := func(args ...string) *exec.Cmd {
		quick := []string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", filepath.Join(jars, "*")}
		return exec.Command("java", append(quick, args...)...)
	}
	scram := fmt.Sprintf("=[name=%s,password=%s]", User, Password)
	said, err := java("kafka.tools.StorageTool", "format", "-t", "bmlnaHRzaGlmdC10ZXN0cw", "-c", properties,
		"--add-scram", "SCRAM-SHA-256"+scram, "--add-scram", "SCRAM-SHA-512"+scram).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("formatting Kafka's log: %w\n%s", err, said)
	}
	k.Command, k.LogPath = func() *exec.Cmd { return java("kafka.Kafka", properties) }, filepath.Join(dir, "output")
	k.Ready = func() error {
		cluster, err := kafka.NewCluster(kafka.Config{Brokers: []string{k.Plain}, Topic: "ready"})
		if err != nil {
			return err
		}
		defer cluster.Close()
		return cluster.Publish(context.Background(), cluster.Lane(false), kafka.Message{})
	}
	return k, k.Start()
}

// NewKafka starts a broker of the test's own, which it may kill.
func NewKafka(t testing.TB) *Kafka {
	t.Helper()
	k, err := startKafka(testenv.Tool(t, "kafka"), t.TempDir())
	testenv.Must(t, err)
	t.Cleanup(k.Kill)
	return k
}

var sharedKafka struct {
	sync.Once
	*Kafka
	err error
}

// SharedKafka returns the broker that a package's tests share.
func SharedKafka(t testing.TB) *Kafka {
	t.Helper()
	jars := testenv.Tool(t, "kafka")
	sharedKafka.Do(func() {
		if sharedKafka.Kafka, sharedKafka.err = startKafka(jars, sharedDir("kafka")); sharedKafka.err == nil {
			atExit(sharedKafka.Kill)
		}
	})
	testenv.Must(t, sharedKafka.err)
	return sharedKafka.Kafka
}
