// Package kafka carries announcements: it publishes them, and hands them to
// the ledger before it commits their offsets.
package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"nightshift/ingest/retry"
)

// Config says how to reach a cluster.
type Config struct {
	Brokers      []string
	Topic, Group string
	// TLS is implied by CA and by Cert, which like Key are paths of PEM files.
	TLS           bool
	CA, Cert, Key string
	// SASL is plain, scram-sha-256 or scram-sha-512, or else none.
	SASL           string
	User, Password string
}

// Message is a Kafka record.
type Message = kafka.Message

// Lane is a topic with its consumer group. A backfill has a lane of its own, so
// that tonight's announcements never stand behind it in a partition.
type Lane struct {
	Topic, Group string
	Backfill     bool
}

// partitions is the number that a topic made by us has.
const partitions = 6

const requestTimeout = 30 * time.Second

// Cluster is the means to reach the brokers. It is safe for concurrent use.
type Cluster struct {
	config    Config
	dialer    *kafka.Dialer
	transport *kafka.Transport
	client    *kafka.Client
}

// NewCluster reads the certificates. It does not connect.
func NewCluster(c Config) (*Cluster, error) {
	secure, err := c.tls()
	if err != nil {
		return nil, err
	}
	mechanism, err := c.mechanism()
	if err != nil {
		return nil, err
	}
	const clientID = "nightshift"
	transport := &kafka.Transport{ClientID: clientID, TLS: secure, SASL: mechanism, DialTimeout: requestTimeout, MetadataTTL: 2 * time.Second}
	return &Cluster{
		config:    c,
		dialer:    &kafka.Dialer{ClientID: clientID, Timeout: requestTimeout, TLS: secure, SASLMechanism: mechanism},
		transport: transport,
		client:    &kafka.Client{Addr: kafka.TCP(c.Brokers...), Timeout: requestTimeout, Transport: transport},
	}, nil
}

func (c Config) tls() (*tls.Config, error) {
	if !c.TLS && c.CA == "" && c.Cert == "" && c.Key == "" {
		return nil, nil
	}
	secure := new(tls.Config)
	if c.CA != "" {
		pem, err := os.ReadFile(c.CA)
		if err != nil {
			return nil, fmt.Errorf("kafka_ca: %w", err)
		}
		secure.RootCAs = x509.NewCertPool()
		if !secure.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("kafka_ca: %s holds no PEM certificate", c.CA)
		}
	}
	if c.Cert != "" || c.Key != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if err != nil {
			return nil, fmt.Errorf("kafka_cert and kafka_key: %w", err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	return secure, nil
}

func (c Config) mechanism() (sasl.Mechanism, error) {
	none := c.SASL == "" || c.SASL == "none"
	if none != (c.User == "") || none != (c.Password == "") {
		return nil, errors.New("kafka_sasl, kafka_user and kafka_password go together: set all three or none")
	}
	switch c.SASL {
	case "plain":
		return plain.Mechanism{Username: c.User, Password: c.Password}, nil
	case "scram-sha-256":
		return scram.Mechanism(scram.SHA256, c.User, c.Password)
	case "scram-sha-512":
		return scram.Mechanism(scram.SHA512, c.User, c.Password)
	}
	return nil, nil
}

// Close drops the connections that are not in use.
func (c *Cluster) Close() { c.transport.CloseIdleConnections() }

// Lane returns the lane of backfills, or of tonight's announcements.
func (c *Cluster) Lane(backfill bool) Lane {
	if backfill {
		return Lane{c.config.Topic + "-backfill", c.config.Group + "-backfill", true}
	}
	return Lane{c.config.Topic, c.config.Group, false}
}

// Partitions returns the partitions of a topic. It fails with
// kafka.UnknownTopicOrPartition while the topic or a leader is missing.
func (c *Cluster) Partitions(ctx context.Context, topic string) ([]int, error) {
	metadata, err := c.client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
	if err != nil {
		return nil, fmt.Errorf("reaching Kafka at %s: %w", c.client.Addr, err)
	}
	var ids []int
	for _, t := range metadata.Topics {
		err = t.Error
		for _, p := range t.Partitions {
			if ids = append(ids, p.ID); p.Leader.Host == "" {
				err = kafka.UnknownTopicOrPartition
			}
		}
	}
	if err == nil && len(ids) == 0 {
		err = kafka.UnknownTopicOrPartition
	}
	if err != nil {
		return nil, fmt.Errorf("topic %s: %w", topic, err)
	}
	return ids, nil
}

// ensure makes a topic if there is none and the cluster allows it, and waits
// briefly for it to be ready.
func (c *Cluster) ensure(ctx context.Context, topic string) error {
	_, err := c.Partitions(ctx, topic)
	if !errors.Is(err, kafka.UnknownTopicOrPartition) {
		return err
	}
	made, err := c.client.CreateTopics(ctx, &kafka.CreateTopicsRequest{
		Topics: []kafka.TopicConfig{{Topic: topic, NumPartitions: partitions, ReplicationFactor: -1}},
	})
	if err == nil {
		err = made.Errors[topic]
	}
	if err != nil && !errors.Is(err, kafka.TopicAlreadyExists) {
		return fmt.Errorf("topic %s does not exist, and making it failed: %w", topic, err)
	}
	for range 100 {
		if _, err = c.Partitions(ctx, topic); err == nil || !retry.Pause(ctx, 50*time.Millisecond) {
			break
		}
	}
	return err
}

// Publish sends messages down a lane, and returns once all in-sync replicas
// have them. Messages of one key keep their order.
func (c *Cluster) Publish(ctx context.Context, lane Lane, messages ...Message) error {
	if err := c.ensure(ctx, lane.Topic); err != nil {
		return err
	}
	writer := &kafka.Writer{
		Addr: c.client.Addr, Transport: c.transport, Topic: lane.Topic, Balancer: &kafka.Murmur2Balancer{},
		RequiredAcks: kafka.RequireAll, BatchSize: 1000, BatchBytes: MaxMessageBytes, BatchTimeout: time.Millisecond,
		Compression: kafka.Snappy,
	}
	err := errors.Join(writer.WriteMessages(ctx, messages...), writer.Close())
	if err != nil {
		return fmt.Errorf("publishing to %s: %w", lane.Topic, err)
	}
	return nil
}
