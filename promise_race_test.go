//go:build race

package winnow_test

const promiseRace = true
