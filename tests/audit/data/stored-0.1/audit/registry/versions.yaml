format: 1
artifacts:
  atlas:
    current: '1.0'
    lineage:
    - '1.0'
