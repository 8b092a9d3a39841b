# What `heldapart audit` reads, and the rules that it holds the documents to.
suite: $NAME
version: 1

targets:
  - id: $NAME
    path: .                 # or url: a git address
    # exclude: [vendor/, tests/fixtures/]
    # role: implementation  # chooses the licence below

# Ids that must each name one thing, everywhere.
claims:
  pattern: '(?:ADR|RFC)[- ]#?\d{1,4}|REQ[- ]#?\d{1,4}|C\d{1,4}'

# House style is off until you fill it in.
style:
  banned: []                # marks and phrases that prose may not hold, such as ["—", simply]
  signature: ""             # the line that chronicles end with

licences:
  repos: {}                 # for each role, such as {implementation: Apache-2.0}
  files: {}

# checks:
#   AP-VER-003: off
#   NO-TODO: {forbid: '\bTODO\b', severity: minor, reason: Published pages are finished.}

# waivers:
#   - {check: NO-TODO, path: drafts/, reason: Drafts are not published.}
