format: 1
entries: []
