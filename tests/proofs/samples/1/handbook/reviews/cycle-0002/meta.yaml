format: 1
reviews:
- model: openai:test
  prompt: formal-gaps@1.0
  date: '2026-12-25'
  manifest_hash: sha256:029637406e5bf15941cdb1c3d23b6e011fe0a944f9a957d5e6a4c497e174fb0a
  subject: sha256:366118485d9c3a61e5dc64274302cd98c6291d31d4e056adba873e43b1e07653
  reply: openai-test_formal-gaps.md
  run: audit-review:3cfc11eb
  read: true
