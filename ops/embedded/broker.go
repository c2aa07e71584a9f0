package embedded

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Broker is a running in-process Kafka broker.
type Broker struct {
	// Address is its host and port.
	Address string

	cluster *kfake.Cluster
}

// StartBroker starts a broker that keeps its log and offsets in dir. Port 0
// picks a free one.
func StartBroker(dir string, port int) (*Broker, error) {
	cluster, err := kfake.NewCluster(kfake.Ports(port), kfake.DataDir(dir), kfake.SyncWrites(),
		kfake.BrokerConfigs(map[string]string{"message.max.bytes": "67108864"}))
	if err != nil {
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	return &Broker{Address: cluster.ListenAddrs()[0], cluster: cluster}, nil
}

// Stop shuts the broker down and waits for it.
func (b *Broker) Stop() { b.cluster.Close() }
