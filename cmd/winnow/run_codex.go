package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/winnow/winnow/internal/rawjson"
)

// pointCodex reads Codex's settings in the order in which Codex layers them, and overrides the base
// URL of the provider that they choose.
func (l *launch) pointCodex(ctx context.Context) error {
	home := l.home("CODEX_HOME", ".codex")
	files, at := []string{"/etc/codex/config.toml", filepath.Join(home, "config.toml")}, 1
	var overrides []string
	for i := 1; i < len(l.Args) && l.Args[i] != "--"; i++ {
		flag, value, joined := strings.Cut(l.Args[i], "=")
		if len(flag) > 2 && (flag[:2] == "-c" || flag[:2] == "-p") {
			flag, value, joined = flag[:2], l.Args[i][2:], true
		}
		if !joined && i+1 < len(l.Args) && slices.Contains([]string{"-c", "--config", "-p", "--profile"}, flag) {
			i++
			value = l.Args[i]
		}
		switch flag {
		case "-c", "--config":
			overrides, at = append(overrides, value), i+1 // The last one counts, so ours must follow it.
		case "-p", "--profile":
			files = append(files, filepath.Join(home, value+".config.toml"))
		case "--ignore-user-config":
			files[1] = ""
		}
	}
	// settings holds each value by its dotted key.
	settings := map[string]string{}
	for _, file := range files {
		var layer map[string]any
		if _, err := toml.DecodeFile(file, &layer); err != nil && !os.IsNotExist(err) {
			return err
		}
		flatten(settings, "", layer)
	}
	for _, override := range overrides {
		var layer map[string]any
		if _, err := toml.Decode(override, &layer); err != nil {
			key, text, _ := strings.Cut(override, "=") // Codex takes what is not TOML for a string.
			layer = map[string]any{strings.TrimSpace(key): strings.TrimSpace(text)}
		}
		flatten(settings, "", layer)
	}
	key, address := "openai_base_url", l.relay.base+codexDefault
	if id := cmp.Or(settings["model_provider"], "openai"); id != "openai" {
		if key = "model_providers." + id + ".base_url"; settings[key] == "" {
			return fmt.Errorf("its settings have no %s", key)
		}
	}
	if settings[key] != "" {
		address = l.relay.address(settings[key])
	}
	l.Args = slices.Insert(l.Args, at, "-c", key+"="+rawjson.Quote(address))
	if opts := &l.relay.options.Transport; opts.Window == 0 && key == "openai_base_url" {
		if opts.Window, _ = strconv.Atoi(settings["model_context_window"]); opts.Window <= 0 {
			opts.Window, opts.WindowFor = 0, l.codexWindows(ctx)
		}
	}
	return nil
}

// codexWindows returns the windows that Codex gives to OpenAI's models. It knows newer models than
// the table does, and compacts by itself near these figures, which are below the API's.
func (l *launch) codexWindows(ctx context.Context) func(model string) int {
	windows := map[string]int{}
	out, _ := exec.CommandContext(ctx, l.Path, "debug", "models", "--bundled").Output() // An older Codex has no such command.
	catalog, _ := rawjson.Parse(string(out))
	for m := range catalog.Get("models").Elements() {
		windows[m.Get("slug").Text()] = m.Get("context_window").Count()
	}
	return func(model string) int { return windows[model] }
}

func flatten(into map[string]string, prefix string, table map[string]any) {
	for key, value := range table {
		if inner, ok := value.(map[string]any); ok {
			flatten(into, prefix+key+".", inner)
		} else {
			into[prefix+key] = fmt.Sprint(value)
		}
	}
}
