# Numbered requirements. None is numbered yet: a document that cites one fails until it is entered.
format: 1
namespaces:
  REQ: {description: Requirements on heldapart itself, authority: heldapart}
entries: []
