package engine

import (
	"context"
	"log/slog"

	"github.com/winnow/winnow/compaction"
)

// log writes a record, if the caller has given a logger that wants it.
func (c *Conversation) log(ctx context.Context, level slog.Level, message string, attrs func() []slog.Attr) {
	c.faults.Do("Options.Logger", func() {
		if logger := c.config.Logger; logger.Enabled(ctx, level) {
			logger.LogAttrs(ctx, level, "winnow: "+message, append([]slog.Attr{slog.String("id", c.config.ID)}, attrs()...)...)
		}
	})
}

func (c *Conversation) logWarning(ctx context.Context, message string, err error) {
	c.log(ctx, slog.LevelWarn, message, func() []slog.Attr { return []slog.Attr{slog.Any("error", err)} })
}

// logReport logs a call's decision and its warnings. The decisions that most calls come to are
// logged at the debug level.
func (c *Conversation) logReport(ctx context.Context, r compaction.Report) {
	level := slog.LevelInfo
	if r.Decision == compaction.Wait || r.Decision == compaction.Off || r.Decision == compaction.Skipped {
		level = slog.LevelDebug
	}
	c.log(ctx, level, string(r.Decision), func() []slog.Attr {
		return []slog.Attr{
			slog.String("reason", r.Reason), slog.Int("before", r.Before), slog.Int("after", r.After), slog.Int("window", r.Window),
			slog.Any("stages", r.Stages), slog.Int("repairs", len(r.Repairs)),
		}
	})
	for _, w := range r.Warnings {
		c.logWarning(ctx, "warning", w)
	}
}
