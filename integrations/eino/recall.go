package eino

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/schema"
	"github.com/eino-contrib/jsonschema"

	"github.com/winnow/winnow"
)

// recallTool reads the archive of one conversation.
type recallTool struct{ conversation *winnow.Conversation }

var _ tool.InvokableTool = recallTool{}

func (recallTool) Info(context.Context) (*schema.ToolInfo, error) {
	recall := winnow.RecallTool()
	var parameters jsonschema.Schema
	if err := json.Unmarshal([]byte(recall.Schema), &parameters); err != nil {
		return nil, fmt.Errorf("winnow/eino: parameters of tool %q: %w", recall.Name, err)
	}
	return &schema.ToolInfo{Name: recall.Name, Desc: recall.Description, ParamsOneOf: schema.NewParamsOneOfByJSONSchema(&parameters)}, nil
}

func (t recallTool) InvokableRun(ctx context.Context, arguments string, _ ...tool.Option) (string, error) {
	return t.conversation.Recall(ctx, arguments)
}
