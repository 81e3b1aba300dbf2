package recall

import (
	"regexp"
	"slices"
	"strings"

	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/history/digest"
	"github.com/winnow/winnow/internal/history/tooluse"
	"github.com/winnow/winnow/internal/plaintext"
	"github.com/winnow/winnow/llm"
)

// query is what passages are ranked against.
type query struct {
	// text is the query as a caller's ranker sees it.
	text string
	// terms has each term once: first the query's own, and then those of the exchange before it.
	terms []string
	own   int
	// lean is how much the query depends on that exchange, up to 1.
	lean float32
	// asking is the part of a message that its questions make up, from 0 to 1.
	asking float64
	// words is about how many words the message has.
	words int
}

const (
	// maxRankedBytes and maxTerms bound the work for a long message. They keep its start and its end,
	// which is where people put the question about what they have pasted.
	maxRankedBytes, maxTerms = 4000, 96
	// maxContextBytes is how much is read of each message before a follow-up.
	maxContextBytes = 600
	// A message of fewer than shortWords is a follow-up. The shorter it is, the more it leans on them.
	shortWords = 10
	// A message of over longWords is searched by its last maxQuestions questions, which lean on the rest.
	longWords, maxQuestions = 50, 3
)

// question matches a sentence that ends in a question mark, but not one in code or in an address.
var question = regexp.MustCompile(`(?:[^.!?\n。！？؟]|\.\S)*[\pL\pM\pN\p{Pe}\p{Pf}"'\x60](?:[ \x{a0}\x{202f}]\?(?:\n|$| \p{Lu})|\?[?!"')]*(?:\s|$)|[？؟])`)

// queryFor returns the query for a search that was asked for.
func queryFor(text string) query {
	q := query{text: plaintext.Around(text, maxRankedBytes)}
	q.add(q.text, maxTerms)
	q.own = len(q.terms)
	return q
}

// followUp returns the query for a user's message, given the texts of the exchange before it. A short
// message, such as "and the other one?", is read with them.
func followUp(message string, exchange ...string) query {
	questions := question.FindAllString(plaintext.Around(message, maxRankedBytes), -1)
	asking := float64(len(strings.Join(questions, ""))) / float64(min(len(message), maxRankedBytes)+1)
	words := plaintext.Words(plaintext.Head(message, maxRankedBytes))
	if len(questions) > 0 && words > longWords {
		q := queryFor(strings.Join(questions[max(len(questions)-maxQuestions, 0):], ""))
		q.text, q.lean, q.asking, q.words = plaintext.Around(message, maxRankedBytes), 1, asking, words
		q.add(q.text, maxTerms/3)
		return q
	}
	q := queryFor(message)
	q.asking, q.words, q.lean = asking, words, 1-float32(words)/shortWords
	if message == "" || q.lean <= 0 {
		return q
	}
	var texts []string
	for _, text := range exchange {
		if text != "" {
			texts = append(texts, plaintext.Around(text, maxContextBytes))
			q.add(texts[len(texts)-1], maxTerms/3)
		}
	}
	q.text = strings.Join(append(texts, q.text), "\n")
	return q
}

// add adds at most limit new terms, from the two ends of a text.
func (q *query) add(text string, limit int) {
	var found []string
	seen := map[string]bool{}
	eachTerm(text, func(term string) {
		if !seen[term] && !slices.Contains(q.terms, term) {
			seen[term], found = true, append(found, term)
		}
	})
	if len(found) > limit {
		found = slices.Delete(found, limit/2, len(found)-limit/2)
	}
	q.terms = append(q.terms, found...)
}

// queryOf returns the query for the message with that index, read with the exchange before it.
func queryOf(messages []llm.Message, at int) query {
	var asked, reply string
	for _, m := range slices.Backward(messages[:at]) {
		if m.Role == llm.RoleAssistant && reply == "" {
			reply = wordsOf(&m)
		} else if history.IsInput(&m) {
			asked = wordsOf(&m)
			break
		}
	}
	return followUp(wordsOf(&messages[at]), asked, reply)
}

// wordsOf returns what a person or the model said in a message, without what was added to it.
func wordsOf(m *llm.Message) string {
	var words []string
	for _, p := range m.Parts {
		text, _ := digest.Split(p.Text)
		if p.Kind == llm.KindText && !m.IsOutput(p) && !tooluse.IsStatus(text) && !madeByWinnow(text) {
			words = append(words, text)
		}
	}
	return strings.TrimSpace(strings.Join(words, "\n"))
}
