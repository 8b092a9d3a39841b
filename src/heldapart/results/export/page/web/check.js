// The offline page checks itself, with nothing but the browser's own cryptography:
//
// 1. every record's κ is the hash of its canonical JSON;
// 2. every signature is that of the key which its did:key spells out;
// 3. each record's `prior` is the next one, and the last has none;
// 4. the files that the diff is made from are the ones that the result names;
// 5. the wins' figures are the signed ones, and the data and the markup match their checksums.

import { counted, objectiveOf, short } from "./format.js";

const BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
const FIGURES = /^ (?:(×?-?\d[\d,.e+-]*) → )?(×?-?\d[\d,.e+-]*?)(?: \(([+-][\d,.]+%)\))?(?:, |$)/;
const utf8 = (text) => new TextEncoder().encode(text);

class Unchecked extends Error {}

function demand(holds, problem) {
  if (!holds) throw new Error(problem);
}

/** RFC 8785 is JavaScript's own JSON, with the keys in order. */
function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const members = Object.keys(value).sort().map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`);
  return `{${members.join(",")}}`;
}

async function digest(bytes) {
  if (!crypto.subtle) throw new Unchecked("A browser hashes only on https pages and in saved files. Save this page and open it.");
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return "sha256:" + Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function fromBase64(text) {
  return Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
}

async function publicKey(did) {
  demand(/^did:key:z[1-9A-HJ-NP-Za-km-z]{47}$/.test(did), "A record names no ed25519 signer.");
  const hex = [...did.slice(9)].reduce((n, c) => n * 58n + BigInt(BASE58.indexOf(c)), 0n).toString(16);
  demand(/^ed01.{64}$/.test(hex), "A record names no ed25519 signer.");
  const raw = Uint8Array.from(hex.slice(4).match(/../g), (pair) => parseInt(pair, 16));
  try {
    return await crypto.subtle.importKey("raw", raw, "Ed25519", false, ["verify"]);
  } catch {
    throw new Unchecked("This browser cannot check ed25519 signatures here.");
  }
}

async function checkKappas({ chain }) {
  await Promise.all(
    chain.map(async ({ kappa, ...body }) =>
      demand((await digest(utf8(canonical(body)))) === kappa, `Record ${short(kappa)} does not match its κ.`),
    ),
  );
  return `${counted(chain.length, "record")}, each matching its κ.`;
}

async function checkSignatures({ chain }) {
  const keys = new Map();
  for (const did of new Set(chain.map((record) => record.identity?.did))) keys.set(did, await publicKey(did));
  await Promise.all(
    chain.map(async ({ kappa, signature, ...signed }) => {
      const key = keys.get(signed.identity.did);
      const isWellFormed = /^[\w-]{85}[AQgw]$/.test(signature); // one signature has one spelling
      const holds = isWellFormed && (await crypto.subtle.verify("Ed25519", key, fromBase64(signature), utf8(canonical(signed))));
      demand(holds, `The signature of ${short(kappa)} is not its signer's over this content.`);
    }),
  );
  return `Signed by ${[...keys.keys()].join(" and ")}. Whether to trust a signer is for you to say.`;
}

function checkLinks({ chain }) {
  chain.forEach((record, i) =>
    demand((record.prior ?? null) === (chain[i + 1]?.kappa ?? null), `The chain is broken after ${short(record.kappa)}.`),
  );
  return "Each record names the one before it, back to the first.";
}

async function checkFiles({ chain: [{ trace }], trees, blobs }) {
  if (!trees) throw new Unchecked("This page does not carry the files.");
  for (const side of ["baseline", "candidate"]) {
    demand((await digest(utf8(canonical(trees[side])))) === trace[side], `The ${side} is not the signed one.`);
    for (const [path, name] of Object.entries(trees[side].files)) {
      demand(name in blobs && (await digest(fromBase64(blobs[name]))) === name, `${path} of the ${side} was altered.`);
    }
  }
  return "The change from the baseline is worked out here, from the files that the result names.";
}

/** Whether `text` writes `value`, but for rounding. A ratio has three digits, and other figures seven. */
function isWritten(text, value) {
  const number = Number(text.replace(/[×,]/g, ""));
  return Math.abs(number - value) <= Math.abs(value) * (text.startsWith("×") ? 0.0051 : 1e-6);
}

/** The words of a result's change are Python's. Here they are only read, and held against what is signed. */
function checkChange({ kappa, trace }, { change, percentage }) {
  const objective = objectiveOf(trace.objective);
  const whole = [trace.against, trace.metrics].map(objective.value);
  const pairs = new Map(Object.entries(trace.metrics).map(([name, value]) => [name, [trace.against[name] ?? value, value]]));
  if (objective.factors.length > 1) pairs.set("product", whole);
  const isShare = (text, [old, now]) => Math.abs(Number(text.replace(/[,%]/g, "")) - (100 * (now - old)) / Math.abs(old)) <= 0.0501;
  const problem = `The figures shown for ${short(kappa)} are not the signed ones.`;
  demand(!percentage || isShare(percentage, whole), problem);
  let rest = change;
  while (rest) {
    const name = [...pairs.keys()].filter((one) => rest.startsWith(`${one} `)).sort((a, b) => b.length - a.length)[0];
    const [part, before, after, share] = (name !== undefined && FIGURES.exec(rest.slice(name.length))) || [];
    const pair = pairs.get(name);
    demand(part && isWritten(after, pair[1]) && (!before || isWritten(before, pair[0])) && (!share || isShare(share, pair)), problem);
    rest = rest.slice(name.length + part.length);
  }
}

/** A page's tags, attributes and text, without its scripts' text or any spacing. Python's `_Outline` agrees. */
export function outlineOf(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/[ \t\r\n]/g, "");
  if (node.nodeType !== Node.ELEMENT_NODE) return "";
  const attributes = [...node.attributes].filter(({ name }) => !name.startsWith("data-")).map(({ name, value }) => `${name}=${value}`);
  const inside = node.localName === "script" ? [] : [...node.childNodes];
  return `<${node.localName}${attributes.join("")}>`.replace(/[ \t\r\n]/g, "") + inside.map(outlineOf).join("");
}

async function checkAccount({ chain, attempts, changes }, { source, outline }) {
  for (const record of chain) if (changes?.[record.kappa]) checkChange(record, changes[record.kappa]);
  const signed = new Map(chain.map((record) => [record.kappa, record]));
  for (const attempt of attempts.filter((a) => a.verdict === "validated")) {
    demand(signed.has(attempt.result), `Attempt ${attempt.id} is shown as a win, and no record here says so.`);
    const same = canonical(attempt.metrics) === canonical(signed.get(attempt.result).trace.metrics);
    demand(same, `The figures of attempt ${attempt.id} are not the signed ones.`);
  }
  demand((await digest(utf8(source.textContent))) === source.dataset.digest, "The page's content was edited after its export.");
  demand((await digest(utf8(outline))) === source.dataset.markup, "The page's markup was changed after its export, in the file or by a browser extension.");
  return "Its data and markup match their checksums, which shows an edit but not a forgery. Only wins are signed: the other attempts, the profiles, and each proposal's reasoning and diff are the exporter's word.";
}

/** A report in the form that `heldapart verify` gives. `page` is the content's element and the page's outline. */
export async function checkPage(content, page, hasFiles) {
  const checks = [
    ["κ", checkKappas],
    ["signatures", checkSignatures],
    ["chain", checkLinks],
    ...(hasFiles ? [["files", checkFiles]] : []),
    ["page", checkAccount],
  ];
  const steps = [];
  for (const [name, check] of checks) {
    try {
      steps.push({ name, status: "passed", detail: await check(content, page) });
    } catch (error) {
      steps.push({ name, status: error instanceof Unchecked ? "unchecked" : "failed", detail: error.message });
    }
  }
  const isBroken = steps.some((step) => step.status === "failed");
  const ok = !isBroken && steps.slice(0, 3).every((step) => step.status === "passed");
  return { ok, steps, tone: isBroken ? "failed" : ok ? "passed" : "unchecked" };
}
