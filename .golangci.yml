version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - intrange
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    # These rules hold the direction of imports where the compiler does not. Tests are exempt.
    depguard:
      rules:
        deciding-does-no-io:
          files:
            - "${base-path}/{llm,compaction,tokens,strategies}/**"
            - "${base-path}/internal/{plaintext,rawjson,history,policy,compact,engine/view}/**"
            - "!$test"
          deny:
            - pkg: os
            - pkg: net
            - pkg: database/sql
            - pkg: github.com/winnow/winnow/store
            - pkg: github.com/winnow/winnow/internal/engine/state
        the-core-stays-below-the-root:
          files:
            - "${base-path}/{llm,compaction,tokens,internal}/**"
            - "!${base-path}/internal/testkit/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/winnow/winnow/llm
            - github.com/winnow/winnow/compaction
            - github.com/winnow/winnow/tokens
            - github.com/winnow/winnow/internal
          deny:
            - pkg: github.com/winnow/winnow
        test-kits-are-for-tests:
          files:
            - "!${base-path}/{internal/testkit,winnowtest}/**"
            - "!$test"
            - "$all"
          deny:
            - pkg: testing
            - pkg: github.com/stretchr/testify
            - pkg: github.com/winnow/winnow/internal/testkit
            - pkg: github.com/winnow/winnow/winnowtest
            - pkg: github.com/winnow/winnow/store/storetest
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
