package wire_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/wire"
)

func Example() {
	body, err := wire.Decode([]byte(`{"model": "gpt-5", "messages": [{"role": "user", "content": "Hello", "name": "grower"}]}`), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(body.Prompt.Provider)

	// A harness passes body.Prompt to Fit, and encodes the messages that it returns.
	out, err := body.Encode(append(slices.Clone(body.Prompt.Messages), winnow.Assistant("Hi")))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(out))
	// Output:
	// openai-chat
	// {"model": "gpt-5", "messages": [{"role": "user", "content": "Hello", "name": "grower"},{"role":"assistant","content":"Hi"}]}
}

func ExampleUsageReader() {
	reader := wire.NewUsageReader(winnow.Anthropic)
	fmt.Fprint(reader, `data: {"message":{"usage":{"input_tokens":12,"cache_read_input_tokens":4000}}}`+"\n\n")
	fmt.Fprint(reader, `data: {"usage":{"output_tokens":80}}`+"\n\n")
	if usage, ok := reader.Usage(); ok {
		fmt.Printf("%+v\n", usage)
	}
	// Output: {Input:4012 CacheRead:4000 CacheWrite:0 Output:80 Cleared:0}
}

func ExampleParseRejection() {
	reply := `{"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`
	if rejection, ok := wire.ParseRejection(400, []byte(reply)); ok {
		fmt.Printf("%+v\n", rejection)
	}
	// Output: {Cause:too-many-tokens Size:210000 Limit:200000 InputOnly:false}
}
