PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
TARGET = $(or $(CARGO_TARGET_DIR),target)
BINARIES = $(basename $(notdir $(wildcard bin/*.rs)))

.PHONY: build test gitea test-gitea test-servers fuzz bench soak demo man install deb test-install

build:
	tests/need.sh cc
	cargo build --release --locked

# The tests spend much of their time waiting for other processes.
THREADS = --test-threads=$$((3 * $$(nproc)))

# With GITEA=required, a Gitea that cannot be had is a failure.
test:
	tests/need.sh cc git git-lfs git-crypt tmux dtach bwrap systemd-analyze chromium chromedriver faketime \
	    ssh-keygen curl
	cargo test --locked -- $(THREADS)
	@if [ "$(GITEA)" = required ] || $(MAKE) --no-print-directory gitea; then \
	    $(MAKE) --no-print-directory test-gitea; \
	else \
	    echo 'LEFT OUT: the tests against a real Gitea did not run. All the others passed.' >&2; \
	    echo 'Put gitea or micromamba on PATH, then run: make test-gitea' >&2; \
	fi

# Debian 12 has no Gitea, so one that is not on PATH comes from conda-forge.
GITEA_PREFIX = $(abspath $(TARGET)/gitea)
gitea test-gitea: export PATH := $(PATH):$(GITEA_PREFIX)/bin
gitea:
	command -v gitea || micromamba create --quiet --yes --prefix "$(GITEA_PREFIX)" \
	    --override-channels --channel conda-forge gitea=1.25.5

test-gitea: gitea
	tests/need.sh cc git bwrap
	cargo test --locked --test suite -- $(THREADS) --ignored forges::

# Debian 12 has no ntfy, so one that is not on PATH comes from conda-forge.
SERVERS = $(abspath $(TARGET)/servers)
test-servers: export PATH := $(PATH):$(SERVERS)/bin
test-servers:
	tests/need.sh cc git
	command -v ntfy || micromamba create --quiet --yes --prefix "$(SERVERS)" --channel conda-forge ntfy
	cargo test --locked --test suite -- --ignored servers::

# Every parser at once. FUZZ_SEED repeats a run.
FUZZ_SECONDS ?= 600
fuzz:
	tests/need.sh cc
	FUZZ_SECONDS=$(FUZZ_SECONDS) cargo test --locked --lib \
	    --config profile.dev.package.robot-army.opt-level=1 fuzz:: -- --test-threads=16 --show-output

# One case: make bench CASE=log
bench: build
	tests/need.sh git tmux jq node time faketime
	cargo test --locked --quiet --test bench -- $(CASE)

# To repeat the choices of the first: make soak SEED=n
# One seed of the second: INTERLEAVING_SEED=n cargo test --test suite interleaving::short
soak:
	tests/need.sh cc git tmux flock
	cargo test --locked --quiet --test suite -- --ignored --nocapture soak::full
	cargo test --locked --quiet --test suite -- --ignored --nocapture interleaving::full

demo:
	tests/need.sh cc git
	cargo build --locked
	tests/demo.sh "$(TARGET)/debug"

# Rewrites the parts of man/ that come from the verb table and the config schema.
man:
	UPDATE_MAN=1 cargo test --locked --lib manual

install: build
	install -D -t "$(ROOT)/bin" $(BINARIES:%="$(TARGET)/release/%")
	for section in 1 5 7; do \
	    install -D -m 644 -t "$(ROOT)/share/man/man$$section" man/*.$$section || exit; \
	done
	$(call completions,bash,bash-completion/completions/robot-army)
	$(call completions,zsh,zsh/site-functions/_robot-army)
	$(call completions,fish,fish/vendor_completions.d/robot-army.fish)

deb: build
	tests/need.sh git dpkg-shlibdeps
	.ci/deb.sh "$(TARGET)/debian"

test-install:
	tests/need.sh cc git dpkg-shlibdeps
	tests/installed.sh

completions = install -d "$(ROOT)/share/$(dir $2)" && \
    "$(TARGET)/release/robot-army" completions $1 >"$(ROOT)/share/$2"
