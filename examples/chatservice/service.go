package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/transport"
)

type config struct {
	upstream, key, model, dir string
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
	// busy has each chat that is being changed.
	busy sync.Map
}

type userKey struct{}

func newService(c config) (*service, error) {
	folder, err := store.NewFolder(filepath.Join(c.dir, "winnow"))
	if err != nil {
		return nil, err
	}
	t, err := transport.New(transport.Options{
		Window:       c.window,
		Conversation: winnow.Options{Store: folder, AutoRecall: &winnow.AutoRecall{}},
		// All users share one API key, so the transport has to be told whose request it is.
		Caller: func(r *http.Request) string {
			user, _ := r.Context().Value(userKey{}).(string)
			return user
		},
		OnEvent: func(e transport.Event) {
			if e.Err != nil || len(e.Report.Warnings) > 0 {
				slog.WarnContext(e.Context, "winnow", "kind", e.Kind, "chat", e.ID, "error", e.Err, "warnings", e.Report.WarningTexts)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	return &service{winnow: t, model: model{c, t.Client()}, histories: histories(c.dir)}, nil
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /chats/{id}", handler(s.meter))
	mux.Handle("POST /chats/{id}", s.oneAtATime(s.say))
	mux.Handle("DELETE /chats/{id}", s.oneAtATime(s.delete))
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
	history, err := s.histories.load(c)
	if err != nil {
		return "", err
	}
	history = append(history, message{"user", text})
	reply, err := s.model.complete(transport.WithID(context.WithValue(ctx, userKey{}, c.user), c.id), history)
	if err != nil {
		return "", err
	}
	return reply.Content, s.histories.save(c, append(history, reply))
}

func (s *service) delete(ctx context.Context, c chat, _ string) (string, error) {
	return "Deleted.", errors.Join(s.winnow.Delete(ctx, c.user, c.id), s.histories.remove(c))
}

// handler answers the text of an HTTP request about a chat.
type handler func(ctx context.Context, c chat, text string) (string, error)

var errBusy = errors.New("this chat is busy with another request")

// oneAtATime keeps two requests from writing a chat's history at once.
func (s *service) oneAtATime(h handler) handler {
	return func(ctx context.Context, c chat, text string) (string, error) {
		if _, taken := s.busy.LoadOrStore(c, true); taken {
			return "", errBusy
		}
		defer s.busy.Delete(c)
		return h(ctx, c, text)
	}
}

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
	case errors.Is(err, errBusy):
		http.Error(w, err.Error(), http.StatusConflict)
	case err != nil:
		slog.ErrorContext(r.Context(), "the request failed", "error", err)
		http.Error(w, "the request failed", http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, reply)
	}
}
