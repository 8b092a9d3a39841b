// Runs circom's WebAssembly build once for each command line. It can open only this folder.
// Usage: node compile.cjs PATH/circom.wasm '[["main.circom", "--r1cs"], ...]'
const { readFileSync } = require("node:fs");
const { WASI } = require("node:wasi");

// Node's WASI crashes when memory is collected during one of these calls.
require("node:v8").setFlagsFromString("--no-turbo-fast-api-calls");

const compiler = new WebAssembly.Module(readFileSync(process.argv[2]));
for (const words of JSON.parse(process.argv[3])) {
  const args = ["circom", ...words];
  const wasi = new WASI({ version: "preview1", args, preopens: { ".": "." }, returnOnExit: true });
  const imports = { wasi_snapshot_preview1: wasi.wasiImport };
  const status = wasi.start(new WebAssembly.Instance(compiler, imports));
  if (status) process.exit(status);
}
