# SOLRGATE_SOLR_VERSION=10.0.0 runs test and bench on another Solr.
FUZZTIME ?= 30s
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
LINT = go tool -modfile=tools/go.mod golangci-lint

.PHONY: build dist check-configs test lint fuzz bench chaos

build:
	CGO_ENABLED=0 go build -trimpath -o bin/solrgate ./cmd/solrgate

dist:
	go run ./internal/dist $(PLATFORMS)

# The script says which programs it needs.
check-configs:
	tools/check-configs

# The tests in e2e/ run a binary that Go's test cache knows nothing of.
test:
	go test -count=1 -timeout 40m $(TESTFLAGS) ./...

lint:
	$(LINT) run ./...
	go vet ./...

# Go would spend up to a minute on shrinking each new input.
fuzz:
	@set -e; for dir in $$(grep -rl --include='*_test.go' '^func Fuzz' . | xargs -n1 dirname | sort -u); do \
		for target in $$(go test -list '^Fuzz' $$dir | grep '^Fuzz'); do \
			echo "$$dir $$target"; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s $$dir; \
		done; \
	done

# Needs wordnet-base and haproxy. Run nothing beside it. BENCHFLAGS=-help lists the suites.
bench:
	go run ./loadtest $(BENCHFLAGS)

# Needs haproxy. Run nothing beside it.
chaos:
	go test -count=1 -timeout 60m -v ./e2e -run 'TestChaos/$(FAULTS)' -chaos
