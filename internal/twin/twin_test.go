package twin_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/history"
	"github.com/winnow/winnow/internal/llm"
	"github.com/winnow/winnow/internal/twin"
	"github.com/winnow/winnow/strategies"
)

// requireTwins compares two types all the way down. Only the case of a field's name may differ.
func requireTwins(t *testing.T, a, b reflect.Type) {
	require.Equal(t, a.Name(), b.Name())
	require.Equal(t, a.Kind(), b.Kind(), a)
	require.Equal(t, a.Size(), b.Size(), a)
	switch a.Kind() {
	case reflect.Slice, reflect.Pointer:
		requireTwins(t, a.Elem(), b.Elem())
	case reflect.Struct:
		require.Equal(t, a.NumField(), b.NumField(), a)
		for i := range a.NumField() {
			x, y := a.Field(i), b.Field(i)
			require.Equal(t, strings.ToLower(x.Name), strings.ToLower(y.Name), a)
			require.Equal(t, x.Offset, y.Offset, x.Name)
			requireTwins(t, x.Type, y.Type)
		}
	case reflect.Map, reflect.Func, reflect.Interface, reflect.Chan, reflect.Array:
		require.True(t, a == b, "%v is not the very same type in both", a)
	}
}

func TestTwinsAreIdenticalInMemory(t *testing.T) {
	requireTwins(t, reflect.TypeFor[winnow.Prompt](), reflect.TypeFor[llm.Prompt]())
}

// BenchmarkConversion sets one copy of 1,000 messages beside a whole call that has nothing to do.
func BenchmarkConversion(b *testing.B) {
	var messages []winnow.Message
	for i := range 500 {
		messages = append(messages, winnow.User(fmt.Sprint("question ", i)), winnow.Assistant(fmt.Sprint("answer ", i)))
	}
	b.Run("impl=call", func(b *testing.B) {
		conv, err := winnow.New(1_000_000, strategies.Staged{}, nil)
		require.NoError(b, err)
		for b.Loop() {
			_, err = conv.Fit(b.Context(), winnow.Prompt{Messages: messages})
		}
		require.NoError(b, err)
	})
	b.Run("impl=copy", func(b *testing.B) {
		for b.Loop() {
			history.Clone(twin.Cast[[]llm.Message](messages))
		}
	})
}
