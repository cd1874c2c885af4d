# Every step compiles with the same settings, so that all share one build cache.
export CGO_ENABLED := 0
export GOFLAGS += -buildvcs=false -trimpath

# Property tests try the same cases on every run. Set another seed to try others.
export RAPID_SEED ?= 1

BIN := .lab/bin
LAB := $(BIN)/lab
PACKAGES := .lab/xpkg

# Packages and flags for the end-to-end tests, as in: make e2e E2E='./cluster/test/network -run Reservation'
E2E ?= $(filter-out %/realhosts,$(wildcard ./cluster/test/*))
# Whether the end-to-end tests run the provider with the race detector.
RACE ?= true
# Flags for the tests on real hosts, as in: make test-hosts HOSTS='-v -run AppArmor'
HOSTS ?=
# Flags for the benchmark, as in: make bench BENCH='--rows=create,import'
BENCH ?=
FAULTS ?= 200
SEED ?= 0

.NOTPARALLEL:
.PHONY: help demo demo-fleet test unit e2e test-hosts lab-up lab-down generate lint xpkg publish bench soak $(LAB) $(PACKAGES)

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

demo: $(LAB) ## Start the lab, and turn a claim into a running machine.
	@$(LAB) demo

demo-fleet: $(LAB) ## Start the lab with three hosts, spread running claims over them, and drain one.
	@$(LAB) demo --fleet

# With the race detector, a cold run on two cores takes over an hour.
test: RACE = false
test: unit e2e ## Run the unit tests, then the end-to-end tests.

unit: $(LAB) ## Run the tests that need no lab.
	@$(LAB) prepare tests
	go test -vet=off ./...

# Without the repository's history no earlier release can be built. Only the upgrade test then fails.
e2e: $(LAB) $(PACKAGES) ## Run the end-to-end tests in a new lab, with the race detector in the provider.
	-@$(LAB) prepare releases
	$(LAB) test --race=$(RACE) -- $(E2E)

test-hosts: $(LAB) $(PACKAGES) ## Run the slow tests: on a stock Debian 13 machine, on Ceph and under a kubelet.
	@$(LAB) prepare hosts
	@$(LAB) prepare kubelet
	LAB_KUBELET=true LAB_PATIENCE=$${LAB_PATIENCE:-10m} $(LAB) test -- ./cluster/test/packaging ./cluster/test/realhosts -parallel=2 -timeout=2h $(HOSTS)

lab-up: $(LAB) ## Start a new lab with the current code.
	@$(LAB) up

lab-down: $(LAB) ## Remove the lab.
	@$(LAB) down

generate: $(LAB) ## Generate the CRDs, deep copies, accessors, Compositions and API reference.
	@$(LAB) prepare generators
	$(BIN)/controller-gen object paths=./apis/... crd:crdVersions=v1 output:crd:artifacts:config=package/provider/crds
	$(BIN)/angryjet generate-methodsets ./apis/...
	go generate ./package/... ./cluster/apidocs

# The linter's cache holds absolute paths, so each checkout has its own.
lint: $(LAB) ## Run golangci-lint on all code.
	@$(LAB) prepare linter
	GOLANGCI_LINT_CACHE=$(CURDIR)/.lab/lint-cache $(BIN)/golangci-lint run

xpkg: ## Build the provider, function and configuration packages in _output.
	go run ./cluster/xpkg build $(if $(REGISTRY),--registry $(REGISTRY))

publish: ## Push the three packages to REGISTRY.
	$(if $(REGISTRY),,$(error name the registry, as in: make publish REGISTRY=registry.example/team))
	go run ./cluster/xpkg publish --registry $(REGISTRY)

bench: $(LAB) ## Measure the provider beside bare libvirt, in a new lab.
	go build -o $(BIN)/bench ./cluster/bench
	@$(LAB) prepare releases
	@$(LAB) run bench $(BENCH)

soak: $(LAB) ## Make random changes and moves through FAULTS faults. SEED repeats a run.
	$(LAB) test ./cluster/test/faults -v -run 'TestRandomFaults|TestAKillAroundTheStepsOfAMove' -timeout 2h -args -faults=$(FAULTS) -move-faults=$$(($(FAULTS) / 5)) -every-step -seed=$(SEED)

$(LAB):
	@go build -o $@ ./cluster/lab

$(PACKAGES):
	go build -o $(BIN)/xpkg ./cluster/xpkg
	$(BIN)/xpkg build --arch amd64 --registry 127.0.0.1:5000/lab --output $@
