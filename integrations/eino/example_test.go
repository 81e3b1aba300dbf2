package eino_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/integrations/eino"
)

// chatModel stands for any chat model, such as one from eino-ext.
var chatModel model.BaseChatModel = chatFunc(func(context.Context, []*schema.Message, *model.Options) (*schema.Message, error) {
	return schema.AssistantMessage("Hello.", nil), nil
})

func Example() {
	ctx := context.Background()
	compactor, err := eino.New(eino.Options{
		Window: 200_000, Reserve: 8000, Model: "claude-opus-5-5", Recall: true,
		Conversation: winnow.Options{Summarizers: winnow.Summarizers{Main: eino.Summarizer(chatModel)}},
	})
	if err != nil {
		log.Fatal(err)
	}
	agent, err := adk.NewChatModelAgent(ctx, &adk.ChatModelAgentConfig{
		Name: "coder", Model: chatModel,
		Handlers: []adk.ChatModelAgentMiddleware{compactor},
	})
	if err != nil {
		log.Fatal(err)
	}

	event, _ := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent}).Query(ctx, "Hello?").Next()
	if event.Err != nil {
		log.Fatal(event.Err)
	}
	fmt.Println(event.Output.MessageOutput.Message.Content)
	// Output: Hello.
}
