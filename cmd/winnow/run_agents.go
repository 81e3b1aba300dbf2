package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/rawjson"
)

//go:embed run_hook.mjs
var hook []byte

// launch is an agent's command while it is being pointed at a relay. That is done through its
// arguments and its environment alone, so it lasts for one run and changes none of the user's files.
type launch struct {
	*exec.Cmd
	relay  *relay
	getenv func(string) string
	// folder holds the hook, for an agent that loads it from a file.
	folder string
}

func (l *launch) name() string {
	name := filepath.Base(l.Args[0])
	return strings.TrimSuffix(name, filepath.Ext(name))
}

func (l *launch) set(name, value string) { l.Env = append(l.Environ(), name+"="+value) }

func (l *launch) cleanUp() { _ = os.RemoveAll(l.folder) }

// point sets the agent up to call the relay. Where its upstream cannot be told for sure, it is left
// to call that directly, since a wrong one would get the user's key and conversation.
func (l *launch) point(ctx context.Context) (err error) {
	l.set("WINNOW_RELAY", l.relay.base)
	// The relay goes through the user's own HTTP proxy, which could not reach the relay.
	if direct := cmp.Or(l.getenv("no_proxy"), l.getenv("NO_PROXY")); direct != "*" {
		direct = strings.TrimPrefix(direct+",127.0.0.1", ",")
		l.set("no_proxy", direct)
		l.set("NO_PROXY", direct)
	}
	switch l.name() {
	case "claude":
		l.pointClaudeCode()
	case "codex":
		err = l.pointCodex(ctx)
	case "gemini":
		// The API key's client uses fetch, and the one behind a sign-in does not.
		l.set("NODE_OPTIONS", strings.TrimSpace(l.getenv("NODE_OPTIONS")+" --import=data:text/javascript;base64,"+base64.StdEncoding.EncodeToString(hook)))
		l.pointVariables("https://cloudcode-pa.googleapis.com", "CODE_ASSIST_ENDPOINT")
	case "opencode":
		err = l.pointOpencode(ctx)
	case "pi":
		var path string
		if path, err = l.writeHook(); err == nil {
			l.Args = slices.Insert(l.Args, 1, "--extension", path)
		}
	default:
		l.pointUsualVariables()
	}
	if err != nil {
		return fmt.Errorf("%s could not be pointed at Winnow: %w", l.name(), err)
	}
	return nil
}

const anthropicAPI = "https://api.anthropic.com"

func (l *launch) pointUsualVariables() {
	l.pointVariables("https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_BASE")
	l.pointVariables(anthropicAPI, "ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE")
	l.pointVariables("https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL")
}

// pointVariables sets the variables that name one provider's base URL. If the user has set none of
// them, they get the usual one, unless a .env file has a value that they would then hide.
func (l *launch) pointVariables(usual string, names ...string) {
	if slices.ContainsFunc(names, func(name string) bool { return l.getenv(name) != "" }) || dotenvHas(names) {
		usual = ""
	}
	for _, name := range names {
		if upstream := cmp.Or(l.getenv(name), usual); upstream != "" {
			l.set(name, l.relay.address(upstream))
		}
	}
}

// dotenvHas reports whether a .env file, here or in a folder above, sets one of the variables.
func dotenvHas(names []string) bool {
	sets := regexp.MustCompile(`(?m)^\s*(?:export\s+)?(?:` + strings.Join(names, "|") + `)\s*=`)
	dir, _ := os.Getwd() // Without one, only the current folder is read.
	for last := "/nowhere"; dir != last; dir, last = filepath.Dir(dir), dir {
		for _, name := range []string{".env", ".gemini/.env"} {
			if text, _ := os.ReadFile(filepath.Join(dir, name)); sets.Match(text) {
				return true
			}
		}
	}
	return false
}

func (l *launch) writeHook() (path string, err error) {
	if l.folder, err = os.MkdirTemp("", "winnow-"); err != nil {
		return "", err
	}
	path = filepath.Join(l.folder, "winnow.mjs")
	return path, os.WriteFile(path, hook, 0o600)
}

// home returns the folder that a variable names, or else that of the given name in the user's home.
func (l *launch) home(variable, name string) string {
	return cmp.Or(l.getenv(variable), filepath.Join(cmp.Or(l.getenv("HOME"), l.getenv("USERPROFILE")), name))
}

// pointClaudeCode follows Claude Code's documentation. A variable in its settings overrides the
// environment, and only settings among its arguments override those.
func (l *launch) pointClaudeCode() {
	const variable = "ANTHROPIC_BASE_URL"
	in := func(path string) string {
		text, _ := os.ReadFile(path) // A file that is missing or broken sets nothing.
		settings, _ := rawjson.Parse(string(text))
		return settings.Get("env").Get(variable).Text()
	}
	users := in(filepath.Join(l.home("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"))
	upstream := cmp.Or(users, l.getenv(variable), anthropicAPI)
	l.set(variable, l.relay.address(upstream))
	if upstream == anthropicAPI && l.getenv("ENABLE_TOOL_SEARCH") == "" {
		l.set("ENABLE_TOOL_SEARCH", "true") // It is turned off for any host but Anthropic's own.
	}
	// A project's own base URL is left to Claude Code, which uses it only once the user trusts the project.
	projects := cmp.Or(in(".claude/settings.local.json"), in(".claude/settings.json"), users)
	if users != "" && projects == users && !slices.ContainsFunc(l.Args, func(arg string) bool { return strings.HasPrefix(arg, "--settings") }) {
		env := rawjson.New().SetText(variable, l.relay.address(upstream))
		l.Args = slices.Insert(l.Args, 1, "--settings", rawjson.New().Set("env", env.String()).String())
	}
}

// pointOpencode adds the hook as a plugin. With plugins turned off, it asks opencode for the base URLs
// that its settings come to, and overrides those.
func (l *launch) pointOpencode(ctx context.Context) error {
	const variable = "OPENCODE_CONFIG_CONTENT"
	config, err := rawjson.Parse(cmp.Or(l.getenv(variable), "{}"))
	if err != nil {
		return fmt.Errorf("%s: %w", variable, err)
	}
	if pure := strings.ToLower(l.getenv("OPENCODE_PURE")); pure != "1" && pure != "true" && !slices.Contains(l.Args, "--pure") {
		path, err := l.writeHook()
		if err != nil {
			return err
		}
		var plugins []string
		for plugin := range config.Get("plugin").Elements() {
			plugins = append(plugins, plugin.Raw())
		}
		address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
		l.set(variable, config.Edit().Set("plugin", rawjson.List(append(plugins, rawjson.Quote(address.String()))...)).String())
		return nil
	}
	var resolved struct {
		Provider map[string]struct {
			API     string
			Options struct{ BaseURL string }
		}
	}
	out, err := exec.CommandContext(ctx, l.Path, "debug", "config", "--pure").Output()
	if err = cmp.Or(err, json.Unmarshal(out, &resolved)); err != nil {
		return fmt.Errorf("opencode debug config: %w", err)
	}
	providers := config.Get("provider").Edit()
	for id, p := range resolved.Provider {
		if upstream, given := cmp.Or(p.Options.BaseURL, p.API), config.Get("provider").Get(id); upstream != "" {
			providers.Set(id, given.Edit().Set("options", given.Get("options").Edit().SetText("baseURL", l.relay.address(upstream)).String()).String())
		}
	}
	l.set(variable, config.Edit().Set("provider", providers.String()).String())
	l.pointUsualVariables()
	return nil
}
