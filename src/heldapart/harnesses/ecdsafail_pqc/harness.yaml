name: ecdsafail-pqc
goal: >
  Make the reversible elliptic-curve point addition cheaper, in Toffoli gates × qubits, and keep
  it correct. This is resource estimation: a signal of how long secp256k1 will last, not an attack.
artefact: addition/builder.py
context: addition/*.py
minimize: [toffoli, qubits]

gate:
  class: gate.py:CircuitGate
  # curve: secp256k1    # or toyN, a curve of N bits. The default is toy16, which takes seconds
  # ops: my/ops.bin     # improve this circuit instead of the baseline; the curve is then secp256k1

gap:
  heldApartRule: >
    The official test points are a public hash of the circuit, so a nonce can be ground until they
    pass. The Mage may see those. The witnesses are further points and measurement outcomes, drawn
    from the run's secret after the ops file has been committed.
  examples: 0           # the official draw takes their place
  draw: 90240           # ten times the official 9,024
  ceiling: 0            # the share of shots that may fail

mage: class:finders.py:PassSearch
finders:
  - name: toffoli
    factor: toffoli
    lens: Remove Toffoli gates. Uncomputing by measurement and classical work cost nothing.
  - name: qubits
    factor: qubits
    lens: Lower the highest qubit id. Lend out registers that idle at a known value.

limits: {total: 1800, output: 512}
