format: 1
reviews:
- model: openai:test
  prompt: full-suite-review@1.0
  date: '2026-12-25'
  manifest_hash: sha256:2aab25a47a7d3a910538c03232c4eb0d625978f6f2d2fd047e38495d5b6176ea
  subject: sha256:ed19ba010afd027ef43ec4e98684a8bc66b8fdd19245d15f9cbadc457f624c08
  reply: openai-test_full-suite-review.md
  run: audit-review:58ec6999
  read: true
  outcomes:
  - id: CRIT-2026-0001
    outcome: new
  - id: CRIT-2026-0002
    outcome: new
  - id: CRIT-2026-0003
    outcome: new
