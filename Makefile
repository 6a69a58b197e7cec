# Kafka's tools and broker come from KAFKA_HOME where it is set.
# ARGS goes to the program that a target runs: make compat ARGS='-run Topics'.

CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sazava
LINT_VERSION := v2.12.2
GOLANGCI_LINT ?= $(CACHE)/golangci-lint-$(LINT_VERSION)/golangci-lint
TAGS := compat,compose

# On Linux the race detector needs cgo, which Go turns off when it finds no C compiler.
RACE = $(if $(filter 1 darwin,$(shell go env CGO_ENABLED GOOS)),-race,$(warning no C compiler: testing without the race detector))

.PHONY: build run test lint vet compat compose-test chaos bench docs simulate mutants

build:
	CGO_ENABLED=0 go build -o bin/sazava ./cmd/sazava

run: build
	bin/sazava serve $(ARGS)

test:
	go test $(RACE) $(ARGS) ./...

# make simulate SEEDS=100000 runs that many seeds; make simulate SEED=7 prints the trace of one.
SEEDS ?= 10000
simulate:
	go test -count=1 -timeout 0 -v ./internal/simulation -run TestSeeds $(if $(SEED),-seed $(SEED),-seeds $(SEEDS)) $(ARGS)

# Fails unless a test catches each planted bug.
mutants:
	go run ./integration/mutants $(ARGS)

lint: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run --build-tags $(TAGS) $(ARGS) ./...

vet:
	go vet -tags $(TAGS) ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...

# Needs Java 17 or later, Maven and kcat.
compat:
	go test -tags compat -count=1 -timeout 40m -v $(ARGS) ./integration/compat

# Needs Docker with its compose plugin.
compose-test:
	go test -tags compose -count=1 -timeout 30m -v $(ARGS) ./integration/compose

# Network and disk faults need Linux, root and iproute2. ARGS=-help lists the flags.
chaos:
	go run ./integration/chaos $(ARGS)

bench: build
	go run ./integration/bench $(ARGS)

# Rewrites the pages that are generated from the code.
docs:
	go test ./internal/settings ./broker -run Reference -update

$(CACHE)/golangci-lint-$(LINT_VERSION)/golangci-lint:
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
