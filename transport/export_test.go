package transport

import "github.com/winnow/winnow/transport/internal/sessions"

func (t *Transport) Held() sessions.Held { return t.table.Held() }
