package daemon

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"nightshift/ops/web"
)

// listen serves the health checks, the metrics and the status page until stop is called.
func (d *daemon) listen() (stop func(), err error) {
	if d.Settings.Listen == "off" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", d.Settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w: set listen to a free HOST:PORT, or to off", err)
	}
	mux := http.NewServeMux()
	d.monitor.Route(mux)
	mux.Handle("/", web.New(web.Config{
		Monitor: d.monitor, Fetcher: d.work.Fetcher, Surveys: d.Surveys, Log: d.Log,
		Loopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback(),
	}))
	server := &http.Server{
		Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(d.Log.Handler(), slog.LevelWarn),
	}
	go server.Serve(listener) //nolint:errcheck // it ends only with Close
	d.Log.Info("listening", "url", "http://"+listener.Addr().String())
	return func() { server.Close() }, nil
}
