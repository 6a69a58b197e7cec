# Kafka's tools and broker come from KAFKA_HOME where it is set.
# ARGS goes to the program that a target runs: make compat ARGS='-run Topics'.

CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sazava
LINT_VERSION := v2.12.2
GOLANGCI_LINT ?= $(CACHE)/golangci-lint-$(LINT_VERSION)/golangci-lint
TAGS := compat,compose
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
SHA256SUM ?= $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

# On Linux the race detector needs cgo, which Go turns off when it finds no C compiler.
RACE = $(if $(filter 1 darwin,$(shell go env CGO_ENABLED GOOS)),-race,$(warning no C compiler: testing without the race detector))

.PHONY: dist build run test linter lint vet cross-build compat compose-test chaos upgrade-test bench pgo docs simulate mutants fuzz vulncheck

build:
	CGO_ENABLED=0 go build -ldflags='-X sazava/internal/version.release=$(VERSION)' -o bin/sazava ./cmd/sazava

run: build
	bin/sazava serve $(ARGS)

# The race detector makes the long sweeps over seeds and file operations several times slower, and shorter tests
# take it through the same code. It also allocates. So sweeps run, and allocations are counted, in a build like the shipped one.
SWEEPS := ^TestSeeds$$|^TestScenario11|AnyStepOfTiering|^TestTheNextStartFinishes
SWEPT := ./adopt ./integration/simulation ./storage

# With the profile, every dependency of cmd/sazava would be compiled a second time for the race detector.
test:
	GORACE=atexit_sleep_ms=0 go test -pgo=off -vet=off $(RACE) $(or $(ARGS),-skip '$(SWEEPS)') ./...
	CGO_ENABLED=0 go test -pgo=cmd/sazava/default.pgo -vet=off -run '$(SWEEPS)|AllocateNothing' $(SWEPT) ./broker ./protocol/internal/frame

# make simulate SEEDS=100000 runs that many seeds; make simulate SEED=7 prints the trace of one.
SEEDS ?= 10000
simulate:
	go test -count=1 -timeout 0 -v ./integration/simulation -run TestSeeds $(if $(SEED),-seed $(SEED),-seeds $(SEEDS)) $(ARGS)

# Fails unless a test catches each planted bug.
mutants:
	go run ./integration/mutants $(ARGS)

# Runs each fuzz target in turn, for FUZZTIME.
FUZZTIME ?= 10m
fuzz:
	set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' .); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$file); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $(ARGS) $$(dirname $$file); \
		done; \
	done

# Needs Go's online database of vulnerabilities.
vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@latest ./cmd/sazava

linter: $(GOLANGCI_LINT)

# The linter's cache names files by their paths, so checkouts that shared one would get each other's findings.
lint: linter
	GOLANGCI_LINT_CACHE=$(CURDIR)/.cache/lint $(GOLANGCI_LINT) run --build-tags $(TAGS) $(ARGS) ./...

vet:
	go vet -pgo=off -tags $(TAGS) ./...

# Fails if the code stops compiling for macOS.
cross-build:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -pgo=off ./...

# Needs Java 17 or later, Maven, Python 3 with venv, Node.js with npm, kcat, OpenSSL, Chromium, SeaweedFS and Debian's libzookeeper-java.
compat:
	go test -tags compat -count=1 -timeout 40m -v $(ARGS) ./integration/compat

# Needs Docker with its compose plugin, helm, kubectl, kube-apiserver and SeaweedFS.
compose-test:
	go test -tags compose -count=1 -timeout 30m -v $(ARGS) ./integration/compose
	go -C integration/testcontainers test -tags compose -count=1 -v .

# Network and disk faults need Linux, root and iproute2. ARGS=-help lists the flags.
chaos:
	go run ./integration/chaos $(ARGS)

# Builds the last release from the repository's history, and replaces three such nodes one by one under load.
RELEASE := 24f70f2
upgrade-test:
	go run ./integration/chaos -upgrade $(RELEASE) $(ARGS)

# The suites of tiered storage need SeaweedFS.
bench: build
	go run ./integration/bench $(ARGS)

# Renews the profile that guides the compiler.
pgo: build
	mkdir -p .cache/profiles
	KAFKA_HOME= go run ./integration/bench -suites '^(one|three)$$' -profiles .cache/profiles
	go tool pprof -proto -output cmd/sazava/default.pgo .cache/profiles/*.profile

# Archives for each platform, and their checksums, in dist/.
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=sazava-$(VERSION)-$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} \
			go build -trimpath -ldflags='-s -w -X sazava/internal/version.release=$(VERSION)' -o dist/$$name/sazava ./cmd/sazava; \
		cp -R README.md LICENSE CHANGELOG.md docs deploy dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256SUM) *.tar.gz >SHA256SUMS

# Rewrites the pages that are generated from the code.
docs:
	go test ./internal/settings ./broker/internal/api ./broker/internal/troubles -run Reference -update

$(CACHE)/golangci-lint-$(LINT_VERSION)/golangci-lint:
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
