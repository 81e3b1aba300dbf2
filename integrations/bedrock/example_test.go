package bedrock_test

import (
	"context"
	"log"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/winnow/winnow/integrations/bedrock"
	"github.com/winnow/winnow/transport"
)

// The example needs an AWS account, so it is compiled but not run.
func ExampleCompact() {
	var cfg aws.Config // This usually comes from config.LoadDefaultConfig.

	compactor, err := transport.New(transport.Options{Window: 200_000})
	if err != nil {
		log.Fatal(err)
	}
	defer compactor.Close()
	client := bedrockruntime.NewFromConfig(cfg, bedrock.Compact(compactor))

	_, err = client.Converse(context.Background(), &bedrockruntime.ConverseInput{
		ModelId:  aws.String("us.anthropic.claude-sonnet-4-6"),
		Messages: []types.Message{{Role: "user", Content: []types.ContentBlock{&types.ContentBlockMemberText{Value: "Hello"}}}},
	})
	log.Print(err)
}
