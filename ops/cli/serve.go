package cli

import (
	"nightshift/ops/config"
	"nightshift/ops/daemon"
	"nightshift/ops/embedded"
)

type serveCmd struct {
	Embedded string `placeholder:"DIR" help:"For trials: keep a broker and a Postgres of its own in this folder, and use those."`
	config.All
}

func (c *serveCmd) Run(e *env) error {
	log := c.Logger(e.stderr)
	if c.Embedded != "" {
		servers, err := embedded.Start(e.ctx, c.Embedded, func(step string) { log.Info(step) })
		if err != nil {
			return err
		}
		defer servers.Stop()
		useEmbedded(&c.All, servers)
		log.Info("the embedded servers are up; in another shell, source this file to reach them with nightshift and psql \"$NIGHTSHIFT_DATABASE\"",
			"file", servers.Env)
	}
	return daemon.Run(e.ctx, daemon.Options{Settings: c.All, Surveys: e.settings.Surveys, ConfigPath: e.settings.Path, Log: log})
}

// useEmbedded replaces whatever the settings say of Postgres and Kafka.
func useEmbedded(settings *config.All, servers *embedded.Servers) {
	settings.Database.Database = servers.Postgres.URL
	settings.Kafka = config.Kafka{Brokers: []string{servers.Broker.Address}, Topic: settings.Topic, Group: settings.Group}
}
