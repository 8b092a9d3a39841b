format: 1
reviews:
- model: openai:test
  prompt: adversary-pass@1.0
  date: '2026-12-25'
  manifest_hash: sha256:2aab25a47a7d3a910538c03232c4eb0d625978f6f2d2fd047e38495d5b6176ea
  subject: sha256:ee3fae0770a848964f79b9bc2f4d41c02581bfb39a03053aba8b32dc98ec68e9
  reply: openai-test_adversary-pass.md
  run: audit-review:211661e8
  read: true
  planted:
    defects: 3
    found: 0
    other: 3
    missed:
    - figure at docs/a.md:9
    - sum at docs/a.md:3
    - sum at docs/b.md:1
- model: openai:test
  prompt: formal-gaps@1.0
  date: '2026-12-25'
  manifest_hash: sha256:2aab25a47a7d3a910538c03232c4eb0d625978f6f2d2fd047e38495d5b6176ea
  subject: sha256:c084d99cc8d7ed3e1d96bffa3633e6cb69095e6bd999961d82742cd2ac6d0dd6
  reply: openai-test_formal-gaps.md
  run: audit-review:211661e8
  read: true
  planted:
    defects: 3
    found: 0
    other: 3
    missed:
    - sum at docs/a.md:9
    - sum at docs/a.md:3
    - sum at docs/b.md:1
- model: openai:test
  prompt: full-suite-review@1.0
  date: '2026-12-25'
  manifest_hash: sha256:2aab25a47a7d3a910538c03232c4eb0d625978f6f2d2fd047e38495d5b6176ea
  subject: sha256:ed19ba010afd027ef43ec4e98684a8bc66b8fdd19245d15f9cbadc457f624c08
  reply: openai-test_full-suite-review.md
  run: audit-review:211661e8
  read: true
  planted:
    defects: 3
    found: 0
    other: 3
    missed:
    - sum at docs/a.md:9
    - sum at docs/a.md:3
    - sum at docs/b.md:1
- model: openai:test
  prompt: narrative-convergence@1.0
  date: '2026-12-25'
  manifest_hash: sha256:2aab25a47a7d3a910538c03232c4eb0d625978f6f2d2fd047e38495d5b6176ea
  subject: sha256:d614f471b7ad8a65c3e1107e5ff51090db2683ad08958cd1118c5f6bf386d846
  reply: openai-test_narrative-convergence.md
  run: audit-review:211661e8
  read: true
  planted:
    defects: 3
    found: 0
    other: 3
    missed:
    - figure at docs/a.md:3
    - sum at docs/b.md:1
    - sum at docs/a.md:9
- model: openai:test
  prompt: register-integrity@1.0
  date: '2026-12-25'
  manifest_hash: sha256:2aab25a47a7d3a910538c03232c4eb0d625978f6f2d2fd047e38495d5b6176ea
  subject: sha256:ad4f11038f890a4ef9a3b43a588de0007a2e061af65dbd711d280f11bb6b07c2
  reply: openai-test_register-integrity.md
  run: audit-review:211661e8
  read: true
  planted:
    defects: 3
    found: 0
    other: 3
    missed:
    - figure at docs/a.md:9
    - sum at docs/a.md:3
    - sum at docs/b.md:1
