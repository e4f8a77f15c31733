# Runs the Metal device on a real Mac. GitHub's hosted Macs have a virtual GPU without simdgroup
# matrices, so this needs a self-hosted runner with Apple silicon and macOS 15 or later.
name: macOS

on: workflow_dispatch

permissions:
  contents: read

jobs:
  metal:
    runs-on: [self-hosted, macOS, ARM64]
    timeout-minutes: 120
    env:
      CGO_ENABLED: "0"
    steps:
      - uses: actions/checkout@v6.0.2
      - uses: actions/setup-go@v6.4.0
        with:
          go-version-file: go.mod
      - name: Build
        run: go build -o h3studio .
      - name: Self-check
        run: H3STUDIO_HOME="$RUNNER_TEMP/home" ./h3studio doctor --device metal
      - name: Conformance, the table of selectors, and a tiny take
        if: ${{ !cancelled() }}
        run: go test -v -timeout 60m ./metal/...
      - name: Benchmark
        if: ${{ !cancelled() }}
        run: H3STUDIO_HOME="$RUNNER_TEMP/home" ./h3studio bench dit vae --device metal --mode bf16 --rows 1930,14928 --clip 512x512x22 --json
