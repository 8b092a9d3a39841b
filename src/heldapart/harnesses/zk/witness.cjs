// Runs a circuit's witness program. Usage: node witness.cjs circuit.wasm
// Standard input: a JSON list of inputs, each a list of [high hash, low hash, hexadecimal values].
// Standard output, for each input: the byte 0 if the program refuses it; or else the byte 1 and
// every wire's value, little-endian.
const { readFileSync } = require("node:fs");

const program = new WebAssembly.Module(readFileSync(process.argv[2]));
const runtime = {
  exceptionHandler() {
    throw new Error("refused");
  },
  printErrorMessage() {},
  writeBufferMessage() {},
  showSharedRWMemory() {},
};

function witness(circuit, signals) {
  const words = circuit.getFieldNumLen32();
  circuit.init(0);
  for (const [high, low, values] of signals) {
    values.forEach((text, index) => {
      const value = BigInt(text);
      for (let i = 0; i < words; i++) {
        circuit.writeSharedRWMemory(i, Number(BigInt.asUintN(32, value >> BigInt(32 * i))));
      }
      circuit.setInputSignal(high, low, index);
    });
  }
  const wires = circuit.getWitnessSize();
  const out = Buffer.alloc(1 + 4 * words * wires, 1);
  for (let wire = 0, at = 1; wire < wires; wire++) {
    circuit.getWitness(wire);
    for (let i = 0; i < words; i++) at = out.writeInt32LE(circuit.readSharedRWMemory(i), at);
  }
  return out;
}

let circuit = null;
const answers = JSON.parse(readFileSync(0, "utf8")).map((signals) => {
  circuit ??= new WebAssembly.Instance(program, { runtime }).exports;
  try {
    return witness(circuit, signals);
  } catch {
    circuit = null; // a refusal leaves its stack half used
    return Buffer.alloc(1);
  }
});
process.stdout.write(Buffer.concat(answers));
