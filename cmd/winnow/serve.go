package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/winnow/winnow"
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

	opts, err := c.transportOptions()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	defer c.startSweeps(ctx, opts.Conversation.Store, log)()

	p, err := proxy.New(proxy.Options{Upstream: c.upstream, Transport: opts, IDHeader: c.idHeader, Logger: log})
	if err != nil {
		return err
	}
	defer p.Close()

	l, err := net.Listen("tcp", c.listen)
	if err != nil {
		return err
	}
	window := "by the model"
	if opts.Window > 0 {
		window = strconv.Itoa(opts.Window)
	}
	// The upstream's query is left out, since it may hold a key.
	log.Info("listening", "base_url", "http://"+l.Addr().String(), "upstream", c.upstream.Scheme+"://"+c.upstream.Host+c.upstream.Path,
		"window", window, "strategy", c.strategies[0].Name)
	if addr, ok := l.Addr().(*net.TCPAddr); ok && !addr.IP.IsLoopback() {
		log.Warn("other machines can reach this address; the proxy has no TLS and asks for no credentials of its own")
	}
	return p.Serve(ctx, l, shutdownGrace)
}

// transportOptions returns what the flags ask of a proxy's transport.
func (c *config) transportOptions() (transport.Options, error) {
	opts := transport.Options{
		Window: c.settings.Window, Strategy: c.strategies[0].Compactor,
		Conversation: c.settings.Options, SummaryModel: c.summaries.upstreamModel(), OfferRecall: c.offerRecall,
	}
	if c.store != "" {
		folder, err := store.NewFolder(c.store)
		if err != nil {
			return opts, inFile(c.store, err)
		}
		opts.Conversation.Store = folder
	}
	return opts, nil
}

// startSweeps runs [expire] in the background, if the flags ask for that. The function that it returns ends it.
func (c *config) startSweeps(ctx context.Context, s winnow.Store, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var sweeps sync.WaitGroup
	if folder, ok := s.(*store.Folder); ok && c.expire > 0 {
		sweeps.Go(func() { expire(ctx, folder, c.expire, log) })
	}
	return func() {
		cancel()
		sweeps.Wait()
	}
}

// expire deletes the conversations that have been idle for too long, from now until ctx ends.
func expire(ctx context.Context, folder *store.Folder, idle time.Duration, log *slog.Logger) {
	sweeps := time.Tick(min(max(idle/10, time.Second), time.Hour))
	for {
		if _, err := folder.Expire(ctx, idle); err != nil && ctx.Err() == nil {
			log.Warn("some idle conversations could not be deleted", "error", err)
		}
		select {
		case <-sweeps:
		case <-ctx.Done():
			return
		}
	}
}

// parseIdle reads a duration, which may also be in days.
func parseIdle(text string) (time.Duration, error) {
	idle, err := time.ParseDuration(text)
	if days, bad := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); bad == nil && strings.HasSuffix(text, "d") {
		idle, err = time.Duration(days)*24*time.Hour, nil
	}
	if err != nil || idle <= 0 {
		return 0, errors.New("want a time such as 30d, 12h or 45m")
	}
	return idle, nil
}
