version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - mirror
    - modernize
    - nilnesserr
    - nolintlint
    - predeclared
    - reassign
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
    - zerologlint
  settings:
    errcheck:
      check-type-assertions: true
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    usetesting:
      # Clean-up runs after t.Context has ended.
      context-background: false
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: _test\.go
        linters: [gocognit]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [sazava]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
