format: 1
entries:
- id: C1
  title: Tides bound recall
  home: docs/b.md
