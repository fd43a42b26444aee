name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  actions: read
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  affected:
    name: ${{ matrix.part }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        part: [checks, clusters]
    steps:
      - uses: actions/checkout@v4
        with:
          # nx compares with an earlier commit.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      # The base is the pull request's, or on main the last commit that passed.
      - uses: nrwl/nx-set-shas@v4
      - run: npm ci

      - name: Lint, types, build and pure tests
        if: matrix.part == 'checks'
        run: |
          npx prettier --check .
          npx nx affected --targets=lint,typecheck,build
          npx nx affected --targets=test --exclude=tag:layer:test
          npm exec --call 'node tools/workspace/deno-check.js'

      - uses: mamba-org/setup-micromamba@v2
        if: matrix.part == 'clusters'
      # The full node needs root. Each suite fills the machine, so they take turns.
      - name: Tests on a control plane and on a node
        if: matrix.part == 'clusters'
        run: |
          sudo apt-get update
          sudo --preserve-env env "PATH=$PATH" npx nx affected --targets=test --exclude='*,!tag:layer:test' --parallel=1
