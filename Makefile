LIBRARIES := . $(patsubst %/go.mod,%,$(wildcard integrations/*/go.mod))
MODULES := $(LIBRARIES) examples/sdk bench

.PHONY: test race soak vet lint bench

test:
	@for m in $(MODULES); do go -C $$m test ./... || exit; done
	@for p in llama-server ollama; do command -v $$p >/dev/null || echo "$$p is not installed, so the tests against it were skipped; .ci/servers runs them"; done

# The race detector needs a C compiler. It would take many minutes over the SDK examples.
race:
	@for m in $(LIBRARIES); do go -C $$m test -race -timeout 30m ./... || exit; done

# This runs at full length the tests that "make test" keeps short.
soak:
	@WINNOW_SOAK=1 go test -timeout 30m ./...

vet:
	@for m in $(MODULES); do go -C $$m vet ./... && go -C $$m mod tidy -diff || exit; done

lint:
	@for m in $(MODULES); do (cd $$m && golangci-lint run --config $(CURDIR)/.golangci.yml ./...) || exit; done

# This needs WINNOW_CORPUS. Give the output to benchstat -col /impl.
bench:
	@go -C bench test -run '^$$' -bench . -benchmem -cpu 1 -count 5 -timeout 60m
