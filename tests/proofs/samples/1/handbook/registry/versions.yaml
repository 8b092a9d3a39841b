format: 1
artifacts: {}
