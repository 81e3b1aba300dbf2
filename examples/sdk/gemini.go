package main

import (
	"context"
	"errors"

	"google.golang.org/genai"
)

func geminiContents(ctx context.Context, j job) (string, error) {
	client, err := genai.NewClient(ctx, &genai.ClientConfig{
		HTTPClient: j.client, // Winnow
		Backend:    genai.BackendGeminiAPI, APIKey: j.key, HTTPOptions: genai.HTTPOptions{BaseURL: j.url},
	})
	if err != nil {
		return "", err
	}
	config := &genai.GenerateContentConfig{
		MaxOutputTokens:   maxOutput,
		SystemInstruction: genai.NewContentFromText(system, genai.RoleUser),
		Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{
			Name: toolName, Description: toolDescription, ParametersJsonSchema: toolSchema,
		}}}},
	}
	history := genai.Text(j.task)
	for {
		parts, err := generate(ctx, client, j, history, config)
		if err != nil {
			return "", err
		}
		var answer string
		var results []*genai.Part
		for _, part := range parts {
			if call := part.FunctionCall; call != nil {
				path, _ := call.Args["path"].(string)
				response := map[string]any{"output": j.readFile(path)}
				results = append(results, &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: call.ID, Name: call.Name, Response: response}})
			} else if !part.Thought {
				answer += part.Text
			}
		}
		if len(results) == 0 {
			return answer, nil
		}
		history = append(history, genai.NewContentFromParts(parts, genai.RoleModel), genai.NewContentFromParts(results, genai.RoleUser))
	}
}

// generate returns the parts of the reply as they came, so with their signatures.
func generate(ctx context.Context, client *genai.Client, j job, history []*genai.Content, config *genai.GenerateContentConfig) ([]*genai.Part, error) {
	var parts []*genai.Part
	collect := func(reply *genai.GenerateContentResponse, err error) error {
		if err == nil && len(reply.Candidates) > 0 && reply.Candidates[0].Content != nil {
			parts = append(parts, reply.Candidates[0].Content.Parts...)
		}
		return err
	}
	if j.stream {
		for chunk, err := range client.Models.GenerateContentStream(ctx, j.model, history, config) {
			if err := collect(chunk, err); err != nil {
				return nil, err
			}
		}
	} else if err := collect(client.Models.GenerateContent(ctx, j.model, history, config)); err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		return nil, errors.New("the reply is empty")
	}
	return parts, nil
}
