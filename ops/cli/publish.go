package cli

import (
	"errors"
	"fmt"

	"nightshift/ingest/announce"
	"nightshift/ingest/fetch"
	"nightshift/ingest/kafka"
	"nightshift/ops/config"
)

type publishCmd struct {
	Files    []string `arg:"" optional:"" name:"file" help:"Frames and maps, as paths or URIs. A folder or bucket prefix is a backfill of the tiles below it."`
	Map      string   `placeholder:"NAME" help:"Take the one file as a convergence map of this name."`
	Complete bool     `help:"Score the tiles with the bands that they have; none waits for more."`
	Backfill bool     `help:"Let tonight's tiles go first."`
	DryRun   bool     `help:"Print the announcements, and send nothing."`

	SDSS        []string `group:"SDSS archive" name:"sdss" placeholder:"RUN-CAMCOL-FIELD" help:"Announce these fields of the archive."`
	SDSSArchive string   `group:"SDSS archive" name:"sdss-archive" placeholder:"URI" help:"A mirror's folder that holds frames/301."`
	SDSSCatalog bool     `group:"SDSS archive" name:"sdss-catalog" help:"Take each field's sources from its photoObj table."`

	tileFlags
	mapFlags
	config.Survey
	config.Kafka
	config.Sources
}

func (c *publishCmd) Run(e *env) error {
	parser, err := e.parser(c.Survey.Survey)
	if err != nil {
		return err
	}
	p := &publisher{env: e, parser: parser}
	if !c.DryRun {
		if p.cluster, err = c.Cluster(); err != nil {
			return err
		}
		defer p.cluster.Close()
	}
	if err := c.publishFields(p); err != nil {
		return err
	}
	if err := c.publishFiles(p); err != nil {
		return err
	}
	switch {
	case p.sent == 0:
		return errors.New("there is nothing to announce: name frames that fit a survey's file pattern, a map, or --sdss")
	case !c.DryRun:
		e.notef("sent %d announcements", p.sent)
	}
	return nil
}

func (c *publishCmd) publishFields(p *publisher) error {
	archive := announce.SDSSArchive
	if c.SDSSArchive != "" {
		var err error
		if archive, err = fetch.URI(c.SDSSArchive); err != nil {
			return err
		}
	}
	var messages []announce.Message
	for _, field := range c.SDSS {
		m, err := announce.SDSSField(archive, field, c.SDSSCatalog)
		if err != nil {
			return err
		}
		messages = append(messages, m)
	}
	return p.send(messages, c.Backfill)
}

func (c *publishCmd) publishFiles(p *publisher) error {
	if c.Map != "" {
		if len(c.Files) != 1 {
			return fmt.Errorf("--map names one file, not %d", len(c.Files))
		}
		uri, err := fetch.URI(c.Files[0])
		if err != nil {
			return err
		}
		m, err := c.message(c.Map, uri)
		if err != nil {
			return err
		}
		return p.send([]announce.Message{m}, c.Backfill)
	}
	store, err := c.Store(c.Files...)
	if err != nil {
		return err
	}
	return sortInputs(p.env, store, p.parser, c.Files, &c.tileFlags, &c.mapFlags, listChunk, func(in inputs) error {
		if in.passedOver > 0 {
			p.notef("passed over %d files that fit no survey's file pattern", in.passedOver)
		}
		for i := range in.tiles {
			in.tiles[i].Complete = in.tiles[i].Complete || c.Complete
		}
		messages, err := in.messages(&c.mapFlags)
		if err != nil {
			return err
		}
		return p.send(messages, c.Backfill || in.listed)
	})
}

// publisher sends announcements, or without a cluster prints them.
type publisher struct {
	*env
	parser  announce.Parser
	cluster *kafka.Cluster
	sent    int
}

func (p *publisher) send(messages []announce.Message, backfill bool) error {
	records := make([]kafka.Message, len(messages))
	for i, m := range messages {
		m.Backfill = backfill
		err := p.parser.Check(m)
		if err == nil {
			records[i], err = m.Encode()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", m.Name(), err)
		}
		if p.cluster == nil {
			p.printf("%s\n", records[i].Value)
		}
	}
	if p.sent += len(records); p.cluster == nil || len(records) == 0 {
		return nil
	}
	return p.cluster.Publish(p.ctx, p.cluster.Lane(backfill), records...)
}
