package main

import (
	"context"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/winnow/winnow/cmd/winnow/internal/proxy"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
)

// shutdownGrace is how long replies in progress may take once the proxy is told to
// stop. It is a little under the 30 seconds after which Kubernetes kills a process.
const shutdownGrace = 25 * time.Second

// serve runs the proxy until ctx ends or a signal comes.
func (c *command) serve(ctx context.Context) error {
	var handler slog.Handler = slog.NewTextHandler(c.stderr, nil)
	if c.json {
		handler = slog.NewJSONHandler(plainWriter{c.stderr}, nil)
	}
	log := slog.New(handler)

	opts := transport.Options{
		Window: c.settings.Window, Strategy: c.strategies[0].Compactor,
		Conversation: c.settings.Options, SummaryModel: c.summaries.upstreamModel(),
	}
	if c.store != "" {
		folder, err := store.NewFolder(c.store)
		if err != nil {
			return inFile(c.store, err)
		}
		opts.Conversation.Store = folder
	}
	p, err := proxy.New(proxy.Options{Upstream: c.upstream, Transport: opts, IDHeader: c.idHeader, Logger: log})
	if err != nil {
		return err
	}
	defer p.Close()

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.

	l, err := net.Listen("tcp", c.listen)
	if err != nil {
		return err
	}
	// The upstream's query is left out, since it may hold a key.
	log.Info("listening", "base_url", "http://"+l.Addr().String(), "upstream", c.upstream.Scheme+"://"+c.upstream.Host+c.upstream.Path,
		"window", c.settings.Window, "strategy", c.strategies[0].Name)
	if addr, ok := l.Addr().(*net.TCPAddr); ok && !addr.IP.IsLoopback() {
		log.Warn("other machines can reach this address; the proxy has no TLS and asks for no credentials of its own")
	}
	return p.Serve(ctx, l, shutdownGrace)
}
