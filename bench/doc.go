// Package bench measures Winnow beside its baselines. It is a module of its own
// so that they stay out of the library's requirements.
//
// Each benchmark has a sub-benchmark for each implementation, which benchstat
// sets side by side:
//
//	WINNOW_CORPUS=/path/to/corpus go test -run '^$' -bench . -cpu 1 -count 6 >bench.txt
//	benchstat -col /impl bench.txt
//
// Those that read the corpus are skipped without WINNOW_CORPUS.
package bench
