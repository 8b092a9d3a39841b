format: 1
reviews:
- model: openai:test
  prompt: formal-gaps@1.0
  date: '2026-12-25'
  manifest_hash: sha256:ad8450cc5b9ba47d2767bf7c9b77c04d6a579dbd1e8ed4ace0179f9b3c3b097b
  subject: sha256:366118485d9c3a61e5dc64274302cd98c6291d31d4e056adba873e43b1e07653
  reply: openai-test_formal-gaps.md
  run: audit-review:43934d3b
  read: true
  shown: eb2077f4cd
