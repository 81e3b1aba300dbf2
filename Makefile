LIBRARIES := . $(patsubst %/go.mod,%,$(wildcard integrations/*/go.mod))
MODULES := $(LIBRARIES) examples/sdk bench

.PHONY: test vet lint bench

# The race detector needs a C compiler. Without one, use: make test RACE=
RACE := -race

test:
	@for m in $(LIBRARIES); do go -C $$m test $(RACE) -timeout 30m ./... || exit; done
	@# The detector would add many minutes here, to build and run the SDKs.
	@for m in $(filter-out $(LIBRARIES),$(MODULES)); do go -C $$m test ./... || exit; done

vet:
	@for m in $(MODULES); do go -C $$m vet ./... && go -C $$m mod tidy -diff || exit; done

lint:
	@for m in $(MODULES); do (cd $$m && golangci-lint run --config $(CURDIR)/.golangci.yml ./...) || exit; done

# Needs WINNOW_CORPUS. Give the output to benchstat -col /impl.
bench:
	@go -C bench test -run '^$$' -bench . -benchmem -cpu 1 -count 5 -timeout 60m
