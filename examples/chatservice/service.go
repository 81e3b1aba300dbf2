package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/sqlstore"
	"github.com/winnow/winnow/transport"
)

type config struct {
	upstream, key, model, database string
	// window is in tokens.
	window int
}

// chat names one conversation. Two users may choose the same id.
type chat struct{ user, id string }

// service holds nothing of a chat between requests, so it can be restarted at any time.
type service struct {
	winnow    *transport.Transport
	model     model
	histories histories
	store     *sqlstore.Store
}

type userKey struct{}

func newService(ctx context.Context, c config) (*service, error) {
	db, err := openDatabase(c.database)
	if err != nil {
		return nil, err
	}
	shared, err := sqlstore.New(ctx, db)
	if err != nil {
		return nil, err
	}
	t, err := transport.New(transport.Options{
		Window:       c.window,
		Conversation: winnow.Options{Store: shared, AutoRecall: &winnow.AutoRecall{}},
		// All users share one API key, so the transport has to be told whose request it is.
		Caller: func(r *http.Request) string {
			user, _ := r.Context().Value(userKey{}).(string)
			return user
		},
		OnEvent: func(e transport.Event) {
			if e.Err != nil || len(e.Report.Warnings) > 0 {
				slog.WarnContext(e.Context, "winnow", "kind", e.Kind, "user", e.Caller, "chat", e.ID, "error", e.Err, "warnings", e.Report.WarningTexts)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	return &service{winnow: t, model: model{c, t.Client()}, histories: histories{db}, store: shared}, histories{db}.create(ctx)
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /chats/{id}", handler(s.meter))
	mux.Handle("POST /chats/{id}", handler(s.say))
	mux.Handle("DELETE /chats/{id}", handler(s.delete))
	mux.Handle("GET /chats", handler(s.list))
	mux.Handle("DELETE /chats", handler(s.erase))
	return mux
}

func (s *service) meter(ctx context.Context, c chat, _ string) (string, error) {
	conv, err := s.winnow.Open(ctx, c.user, c.id)
	if err != nil {
		return "", err
	}
	status, err := conv.Status(ctx)
	return status.String(), err
}

func (s *service) say(ctx context.Context, c chat, text string) (string, error) {
	if name, args, _ := strings.Cut(strings.TrimSpace(text), " "); name == "/compact" {
		conv, err := s.winnow.Open(ctx, c.user, c.id)
		if err != nil {
			return "", err
		}
		return conv.Command(ctx, args), nil
	}

	// The service keeps and sends the whole history. The transport makes it fit.
	var reply message
	err := s.histories.extend(ctx, c, func(history []message) (_ []message, err error) {
		history = append(history, message{"user", text})
		reply, err = s.model.complete(transport.WithID(context.WithValue(ctx, userKey{}, c.user), c.id), history)
		return append(history, reply), err
	})
	return reply.Content, err
}

// delete removes the history first, so that no later turn can bring it back to Winnow.
func (s *service) delete(ctx context.Context, c chat, _ string) (string, error) {
	return "Deleted.", errors.Join(s.histories.remove(ctx, c), s.winnow.Delete(ctx, c.user, c.id))
}

func (s *service) list(ctx context.Context, c chat, _ string) (string, error) {
	ids, err := s.winnow.List(ctx, c.user)
	return strings.Join(ids, "\n"), err
}

func (s *service) erase(ctx context.Context, c chat, _ string) (string, error) {
	return "Erased.", errors.Join(s.histories.remove(ctx, c), s.winnow.DeleteAll(ctx, c.user))
}

func (s *service) expire(ctx context.Context, idle time.Duration) error {
	_, err := s.store.Expire(ctx, idle)
	return errors.Join(err, s.histories.expire(ctx, idle))
}

// handler answers the text of an HTTP request about a chat.
type handler func(ctx context.Context, c chat, text string) (string, error)

const maxMessageBytes = 1 << 20

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := chat{r.Header.Get("X-User"), r.PathValue("id")}
	if c.user == "" {
		http.Error(w, "the X-User header is missing", http.StatusUnauthorized)
		return
	}
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessageBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch reply, err := h(r.Context(), c, string(text)); {
	case errors.Is(err, errChanged):
		http.Error(w, err.Error(), http.StatusConflict)
	case err != nil:
		slog.ErrorContext(r.Context(), "the request failed", "error", err)
		http.Error(w, "the request failed", http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, reply)
	}
}
