MODULES := $(sort $(patsubst %/go.mod,%,$(shell find . -name go.mod -not -path '*/testdata/*' -not -path '*/node_modules/*')))
LIBRARIES := . $(filter ./integrations/%,$(MODULES))

.PHONY: test soak race vet lint bench

# Vetting is left to "make vet", which does more of it.
test:
	@for m in $(MODULES); do go -C $$m test -vet=off -timeout 30m ./... || exit; done
	@for p in llama-server ollama; do command -v $$p >/dev/null || echo "$$p is not installed, so the tests against it were skipped; .ci/servers runs them"; done

# This runs at full length the tests that "make test" keeps short.
soak:
	@WINNOW_SOAK=1 $(MAKE) --no-print-directory test

# The race detector needs a C compiler, and makes tests about ten times as slow. So this leaves out
# the corpus, the SDK examples, and the long tests that do one thing at a time.
race:
	@for m in $(LIBRARIES); do WINNOW_CORPUS= WINNOW_SOAK= go -C $$m test -vet=off -race -short -timeout 30m ./... || exit; done

vet:
	@for m in $(MODULES); do go -C $$m vet ./... && go -C $$m mod tidy -diff || exit; done

lint:
	@for m in $(MODULES); do (cd $$m && golangci-lint run --config $(CURDIR)/.golangci.yml ./...) || exit; done

# This needs WINNOW_CORPUS. Give the output to benchstat -col /impl.
bench:
	@go -C bench test -run '^$$' -bench . -benchmem -cpu 1 -count 5 -timeout 60m
