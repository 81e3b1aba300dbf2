package testkit

import (
	"context"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// process is a server's program, with a folder and an address of its own.
type process struct {
	program, home, address string
	// env is the whole environment, so that none of the user's settings apply.
	env []string
}

// prepare finds a program and writes its model. It skips the test if the program is missing.
func prepare(t *testing.T, name string, behaviour Behaviour) *process {
	require.Contains(t, t.Name(), "RealServer", "that is how .ci/servers finds the test")
	program, err := exec.LookPath(name)
	if err != nil && os.Getenv("WINNOW_SERVERS") == "" {
		t.Skipf("%s is not on the PATH; .ci/servers installs it and runs this test", name)
	}
	require.NoError(t, err)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	p := &process{program: program, home: t.TempDir(), address: free.Addr().String()}
	p.env = []string{"HOME=" + p.home, "PATH=" + os.Getenv("PATH")}

	model, err := modelFile(behaviour)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(p.model(), model, 0o600))
	return p
}

func (p *process) model() string { return filepath.Join(p.home, Model+".gguf") }
func (p *process) log() string   { return filepath.Join(p.home, "log") }
func (p *process) url() string   { return "http://" + p.address }

// command returns a command that is interrupted when ctx ends. Ollama must not simply be killed,
// because it would leave the process that runs its model behind.
func (p *process) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.program, args...)
	cmd.Env, cmd.WaitDelay = p.env, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// serve runs the program until the test ends. It returns once a GET of the path succeeds.
func (p *process) serve(t *testing.T, path string, args ...string) {
	log, err := os.Create(p.log())
	require.NoError(t, err)
	defer log.Close()
	cmd := p.command(t.Context(), args...)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // Its error only says that it was interrupted.

	client := http.Client{Transport: Transport(), Timeout: 5 * time.Second}
	ready := func() bool {
		resp, err := client.Get(p.url() + path)
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	}
	if !assert.Eventually(t, ready, time.Minute, 50*time.Millisecond) {
		t.Fatalf("%s did not start:\n%s", p.program, p.logFrom(t, 0))
	}
}

// logFrom returns what the server has written, after that many bytes.
func (p *process) logFrom(t testing.TB, offset int) string {
	log, err := os.Open(p.log())
	require.NoError(t, err)
	defer log.Close()
	text, err := io.ReadAll(io.NewSectionReader(log, int64(offset), math.MaxInt32))
	require.NoError(t, err)
	return string(text)
}
