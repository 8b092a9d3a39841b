# `heldapart audit intake` fills the entries from the documents.
format: 1
namespaces:
  C: {description: The privacy value model's own register, authority: agentprivacy-docs}
  CM: {description: The register of the City of Mages, authority: cityofmages}
entries: []
