package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// Serve answers requests on l until ctx ends. It then stops listening, and gives the
// requests in progress up to grace to finish. It is an error if it has to cut any off.
func (p *Proxy) Serve(ctx context.Context, l net.Listener, grace time.Duration) error {
	// There is no timeout on writing, since a reply may stream for as long as it likes.
	server := &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, ErrorLog: p.forward.ErrorLog}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	p.log.Info("shutting down")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	err := server.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.Join(fmt.Errorf("requests that were still in progress after %v were cut off", grace), server.Close())
	}
	return err
}
