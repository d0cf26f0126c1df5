name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        target: [test, e2e-k3d]
    steps:
      - uses: actions/checkout@v7
        with:
          # The upgrade test builds an earlier commit.
          fetch-depth: 0
      - uses: actions/setup-node@v7
        with:
          node-version: 26
          cache: npm
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Let bubblewrap create user namespaces
        if: matrix.target == 'test'
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install k3d
        if: matrix.target == 'e2e-k3d'
        run: curl --fail --silent --show-error "https://raw.githubusercontent.com/k3d-io/k3d/$TAG/install.sh" | bash
        shell: bash
        env:
          TAG: v5.8.3
      - run: make ${{ matrix.target }}
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: logs-${{ matrix.target }}
          path: .cache/logs
          include-hidden-files: true
