package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

const systemPrompt = "You are a helpful assistant."

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type completionRequest struct {
	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens"`
	Messages  []message `json:"messages"`
}

// model is a plain client of Chat Completions, which knows nothing of Winnow. An SDK would do as well.
type model struct {
	config
	client *http.Client
}

func (m model) complete(ctx context.Context, history []message) (message, error) {
	body, err := json.Marshal(completionRequest{m.model, m.window / 8, append([]message{{"system", systemPrompt}}, history...)})
	if err != nil {
		return message{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.upstream+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return message{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+m.key)
	resp, err := m.client.Do(req)
	if err != nil {
		return message{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return message{}, fmt.Errorf("the model answered %s", resp.Status)
	}
	var completion struct{ Choices []struct{ Message message } }
	if err := json.NewDecoder(resp.Body).Decode(&completion); err != nil {
		return message{}, err
	}
	if len(completion.Choices) == 0 {
		return message{}, errors.New("the model gave no reply")
	}
	return completion.Choices[0].Message, nil
}
