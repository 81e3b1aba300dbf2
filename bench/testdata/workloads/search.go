package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/store"
	"github.com/winnow/winnow/strategies"
)

const (
	// texts of textBytes each make an archive of 70 MB.
	texts, textBytes = 17_500, 4000
	searches         = 10
)

func searchMemory(_ string, figures map[string]float64) error {
	return search(store.NewMemory(1<<30), figures)
}

func searchFolder(dir string, figures map[string]float64) error {
	folder, err := store.NewFolder(dir)
	if err != nil {
		return err
	}
	return search(folder, figures)
}

// search times the recall tool's search for phrases that occur once in a large archive. The first search
// builds the index. Those after it are made by the same Conversation, for phrases and for single words, and
// then each by a new one.
func search(s winnow.Store, figures map[string]float64) error {
	ctx, counted := context.Background(), &countingStore{Store: s}
	archive, phrases, rare := madeUpArchive()
	if err := counted.Store.Put(ctx, id, archive); err != nil {
		return err
	}
	var conv *winnow.Conversation
	for _, run := range []struct {
		name    string
		phrases []string
		reopen  bool
	}{{"first", phrases[:1], true}, {"warm", phrases, false}, {"word", rare, false}, {"reopened", phrases, true}} {
		counted.moved = 0
		start := time.Now()
		for _, phrase := range run.phrases {
			var err error
			if run.reopen {
				if conv, err = winnow.New(window, strategies.Staged{}, &winnow.Options{ID: id, Store: counted}); err != nil {
					return err
				}
			}
			if reply, err := conv.Recall(ctx, fmt.Sprintf(`{"search":%q}`, phrase)); err != nil || !strings.Contains(reply, phrase) {
				return fmt.Errorf("the search for %q gave %q and the error %v", phrase, reply, err)
			}
		}
		figures["ms/"+run.name] = milliseconds(time.Since(start)) / float64(len(run.phrases))
		figures["MB/"+run.name] = float64(counted.moved) / 1e6 / float64(len(run.phrases))
	}
	figures["MB/index"] = float64(counted.put) / 1e6
	return nil
}

// madeUpArchive returns texts by reference, and a phrase and the rarest word from some of them. As in a
// language, a few of the words are very common and most are rare.
func madeUpArchive() (archive map[string]string, phrases, rare []string) {
	rng := rand.New(rand.NewPCG(1, 1))
	words := make([]string, 100_000)
	for i := range words {
		for range 3 + rng.IntN(7) {
			words[i] += string(rune('a' + rng.IntN(26)))
		}
	}
	zipf := rand.NewZipf(rng, 1.1, 2, uint64(len(words)-1))
	archive = map[string]string{}
	for n := range texts {
		var text strings.Builder
		sampled, rarest := n%(texts/searches) == 0, uint64(0)
		for line := 0; text.Len() < textBytes; line++ {
			var some []string
			for range 5 {
				word := zipf.Uint64()
				some, rarest = append(some, words[word]), max(rarest, word)
			}
			phrase := strings.Join(some, " ")
			if text.WriteString(phrase + "\n"); line == 20 && sampled {
				phrases = append(phrases, phrase)
			}
		}
		if sampled {
			rare = append(rare, words[rarest])
		}
		archive[fmt.Sprintf("%x", sha256.Sum256([]byte(text.String())))[:12]] = text.String()
	}
	return archive, phrases, rare
}
