name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [lint, check-generated, demo, test, test-race, test-browser, e2e, test-deploy, dist]
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"

      - name: Let Chromium's sandbox and Codex's network namespace start without root
        if: matrix.target == 'test-browser' || matrix.target == 'e2e'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Check that the runner has Chromium
        if: matrix.target == 'test-browser'
        run: chromium --version
      - uses: actions/setup-node@v5
        if: matrix.target == 'e2e'
        with: {node-version: 22}
      - if: matrix.target == 'e2e'
        run: sudo apt-get install -y tmux
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.target == 'test-deploy' || matrix.target == 'dist'
      - if: matrix.target == 'test-deploy' || matrix.target == 'dist'
        run: .ci/install-deploy-tools

      - run: make ${{ matrix.target }}

  other-systems:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - run: go vet ./...
      - run: go run ./cmd/otelcol-codex demo
      - run: go test ./internal/price ./internal/codex/... ./internal/cli/prices ./internal/cli/terminal
