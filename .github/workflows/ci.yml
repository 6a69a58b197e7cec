name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.target }} (${{ matrix.os }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest]
        target: [test, vet lint, vulncheck, compat, compose-test]
        include:
          - os: macos-latest
            target: build
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - if: matrix.target == 'compat'
        uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
          cache: maven
      - if: matrix.target == 'compat'
        run: sudo apt-get update && sudo apt-get install -y kcat libzookeeper-java
      - if: matrix.target == 'compat' || matrix.target == 'compose-test'
        uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: servers
          create-args: -c conda-forge kubernetes-server seaweedfs
      - if: matrix.target == 'compat' || matrix.target == 'compose-test'
        run: echo "$MAMBA_ROOT_PREFIX/envs/servers/bin" >>"$GITHUB_PATH"
      - run: make ${{ matrix.target }}
