package testkit

import (
	_ "embed"
	"slices"

	loader "github.com/pkoukk/tiktoken-go-loader"
)

// Reply is all that the model says, whatever it is asked.
const Reply = "Done"

// Behaviour is the way in which a model replies.
type Behaviour int

const (
	// Brief says [Reply] once.
	Brief Behaviour = iota
	// Endless says [Reply] and a full stop over and over, until the server stops it.
	Endless
	// Stuck repeats the one token of [Reply].
	Stuck
)

const (
	// vocabulary is the number of tokens that are taken from cl100k_base, which the module
	// already holds. Two more mark the start and the end of a message.
	vocabulary = 32_000
	// width is the size of every vector in the model.
	width = 32
)

//go:embed template.jinja
var jinjaTemplate string

// modelFile returns a Llama model of one layer, about 10 MB in size. Its attention and its
// feed-forward weights are all zero, so that each token depends only on the one before it.
func modelFile(behaviour Behaviour) ([]byte, error) {
	ranks, err := loader.NewOfflineLoader().LoadTiktokenBpe("cl100k_base.tiktoken")
	if err != nil {
		return nil, err
	}
	var g gguf
	g.setString("general.architecture", "llama")
	g.setInt("general.file_type", 0)
	g.setInt("llama.context_length", 32_768)
	g.setFloat("llama.attention.layer_norm_rms_epsilon", 1e-5)
	for _, name := range []string{"embedding_length", "feed_forward_length", "rope.dimension_count"} {
		g.setInt("llama."+name, width)
	}
	for _, name := range []string{"block_count", "attention.head_count", "attention.head_count_kv"} {
		g.setInt("llama."+name, 1)
	}
	addTokenizer(&g, ranks)
	addWeights(&g, ranks[Reply], [...]int{Brief: endToken, Endless: ranks["."], Stuck: ranks[Reply]}[behaviour])
	return g.bytes(), nil
}

const startToken, endToken = vocabulary, vocabulary + 1

func addTokenizer(g *gguf, ranks map[string]int) {
	tokens := make([]string, vocabulary)
	for token, rank := range ranks {
		if rank < vocabulary {
			tokens[rank] = token
		}
	}
	known := func(token string) bool {
		rank, ok := ranks[token]
		return ok && rank < vocabulary
	}
	var merges []string
	for rank, token := range tokens {
		for i := 1; i < len(token); i++ {
			if known(token[:i]) && known(token[i:]) {
				merges = append(merges, spell(token[:i])+" "+spell(token[i:]))
			}
		}
		tokens[rank] = spell(token)
	}
	const normal, control = 1, 3
	g.setString("tokenizer.ggml.model", "gpt2")
	g.setString("tokenizer.ggml.pre", "qwen2")
	g.setStrings("tokenizer.ggml.tokens", append(tokens, "<|im_start|>", "<|im_end|>"))
	g.setStrings("tokenizer.ggml.merges", merges)
	g.setInts("tokenizer.ggml.token_type", append(slices.Repeat([]int32{normal}, vocabulary), control, control))
	g.setInt("tokenizer.ggml.bos_token_id", startToken)
	g.setInt("tokenizer.ggml.eos_token_id", endToken)
	g.setString("tokenizer.chat_template", jinjaTemplate)
}

// spell returns a token as GPT-2 writes it, with a printable character for each byte.
func spell(token string) string {
	var out []rune
	for _, c := range []byte(token) {
		r := rune(c)
		switch {
		case c <= ' ':
			r += 256
		case c >= 127 && c <= 160:
			r += 162
		case c == 173:
			r = 323
		}
		out = append(out, r)
	}
	return string(out)
}

// addWeights makes the token reply lead to the token next, and every other token lead to reply.
func addWeights(g *gguf, reply, next int) {
	const tokens, sure = endToken + 1, 10
	embedding, output := make([]float32, tokens*width), make([]float32, tokens*width)
	for token := range tokens {
		embedding[token*width] = 1
	}
	embedding[reply*width], embedding[reply*width+1] = 0, 1
	output[reply*width], output[next*width+1] = sure, sure
	g.addTensor("token_embd.weight", width, embedding)
	g.addTensor("output.weight", width, output)
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		g.addTensor(name+".weight", width, slices.Repeat([]float32{1}, width))
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		g.addTensor("blk.0."+name+".weight", width, make([]float32, width*width))
	}
}
