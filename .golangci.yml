version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - intrange
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      # Imports point one way: preprocess <- baseline <- models <- ingest <- ops,
      # with catalog beside the science and below ingest.
      rules:
        preprocess:
          files: ["**/preprocess/**"]
          deny:
            - { pkg: nightshift/baseline, desc: preprocess is the bottom layer }
            - { pkg: nightshift/models, desc: preprocess is the bottom layer }
            - { pkg: github.com/gomlx, desc: networks belong in models }
        baseline:
          files: ["**/baseline/**"]
          deny:
            - { pkg: nightshift/models, desc: baseline may import only preprocess }
        science:
          files: ["**/preprocess/**", "**/baseline/**", "**/models/**"]
          deny:
            - { pkg: nightshift/catalog, desc: the science runs without a database }
            - { pkg: nightshift/migrations, desc: the science runs without a database }
            - { pkg: github.com/jackc, desc: the science runs without a database }
            - { pkg: nightshift/ingest, desc: the science runs without a broker }
            - { pkg: github.com/segmentio/kafka-go, desc: the science runs without a broker }
            - { pkg: nightshift/ops, desc: ops is the top layer }
        catalog:
          files: ["**/catalog/**", "!**/ops/**", "!$test"]
          deny:
            - { pkg: nightshift/baseline, desc: catalog may import only preprocess and migrations }
            - { pkg: nightshift/models, desc: catalog may import only preprocess and migrations }
            - { pkg: nightshift/ingest, desc: catalog may import only preprocess and migrations }
            - { pkg: nightshift/ops, desc: ops is the top layer }
        ingest:
          files: ["**/ingest/**", "!$test"]
          deny:
            - { pkg: nightshift/ops, desc: ops is the top layer }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-serial-runners: true
