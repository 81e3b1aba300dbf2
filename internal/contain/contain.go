// Package contain keeps a fault in the caller's code from ending the process. Callbacks also
// run on goroutines that Winnow starts, where the caller could not recover from a panic.
package contain

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
)

// Call returns the error of f. If f panics, it returns an error that says so, and that calls
// the culprit what.
func Call(what string, f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("winnow: %s panicked: %v", what, v)
		}
	}()
	return f()
}

// Get is Call for a function that also returns a value. After a panic, the value is zero.
func Get[T any](what string, f func() (T, error)) (v T, err error) {
	err = Call(what, func() error {
		v, err = f()
		return err
	})
	return v, err
}

// Faults collects the panics of callbacks that have no error to return, so that a report can
// list them. The zero value is ready to use, and is safe for concurrent use.
type Faults struct {
	mu sync.Mutex
	// first holds the first panic of each callback, as one may be called thousands of times.
	first map[string]error
}

// Do calls f, and reports whether it returned. If it panicked, that is noted.
func (l *Faults) Do(what string, f func()) bool {
	err := Call(what, func() error {
		f()
		return nil
	})
	if err == nil {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.first == nil {
		l.first = map[string]error{}
	}
	l.first[what] = cmp.Or(l.first[what], err)
	return false
}

// Take returns the panics since it was last called.
func (l *Faults) Take() (faults []error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.first) == 0 {
		return nil
	}
	for _, what := range slices.Sorted(maps.Keys(l.first)) {
		faults = append(faults, l.first[what])
	}
	clear(l.first)
	return faults
}

// IsNil reports whether an interface holds a nil pointer or a nil function. Such a value
// differs from nil, but fails at its first use.
func IsNil(v any) bool {
	r := reflect.ValueOf(v)
	return (r.Kind() == reflect.Pointer || r.Kind() == reflect.Func) && r.IsNil()
}
