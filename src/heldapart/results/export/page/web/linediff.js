// A unified diff of two sets of files, so that the offline page shows what was signed.

const CONTEXT = 3;
const MOST_CELLS = 16e6; // past this, the differing middle is shown as replaced whole

function linesOf(bytes) {
  if (!bytes) return [];
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()];
  let text;
  try {
    text = new TextDecoder(marked ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    text = new TextDecoder("windows-1252").decode(bytes);
  }
  return text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
}

/** Every line with its sign, by the longest common subsequence. */
function signedLines(before, after) {
  let [head, tail] = [0, 0];
  const most = Math.min(before.length, after.length);
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const [a, b] = [before, after].map((lines) => lines.slice(head, lines.length - tail));
  const width = b.length + 1;
  const common = a.length * b.length <= MOST_CELLS && new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; common && i >= 0; i--) {
    for (let j = b.length - 1, at = i * width + j; j >= 0; j--, at--) {
      common[at] = a[i] === b[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const lines = before.slice(0, head).map((line) => " " + line);
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    const at = i * width + j;
    if (common && a[i] === b[j]) lines.push(" " + a[(j++, i++)]);
    else if (i < a.length && (j === b.length || !common || common[at + width] >= common[at + 1])) lines.push("-" + a[i++]);
    else lines.push("+" + b[j++]);
  }
  return lines.concat(before.slice(before.length - tail).map((line) => " " + line));
}

function hunksOf(lines) {
  const hunks = [];
  let [old, now, open] = [1, 1, null];
  lines.forEach((line, i) => {
    const isNear = lines.slice(Math.max(0, i - CONTEXT), i + CONTEXT + 1).some((near) => near[0] !== " ");
    if (isNear && !open) hunks.push((open = { old, now, lines: [] }));
    if (isNear) open.lines.push(line);
    else open = null;
    old += line[0] !== "+";
    now += line[0] !== "-";
  });
  return hunks.flatMap((hunk) => {
    const without = (sign) => hunk.lines.filter((line) => line[0] !== sign).length;
    return [`@@ -${hunk.old},${without("+")} +${hunk.now},${without("-")} @@`, ...hunk.lines];
  });
}

/** Git's header, for a file that comes, goes or changes its mode. */
function headerOf(path, [old, now], [oldMode, mode]) {
  const written = (number) => `mode 100${(number ?? 0o644).toString(8)}`;
  const said = !old.has(path) ? `new file ${written(mode)}` : !now.has(path) ? `deleted file ${written(oldMode)}` : mode && mode !== oldMode && `new ${written(mode)}`;
  return said ? [`diff --git a/${path} b/${path}`, said] : [];
}

/** Each tree's `files` map a path to a blob's name, and `read` gives a blob's bytes. */
export function diffOfTrees(before, after, read) {
  const mapsOf = (key) => [before, after].map((tree) => new Map(Object.entries(tree[key] ?? {})));
  const [[old, now], modes] = [mapsOf("files"), mapsOf("modes")];
  const paths = [...new Set([...old.keys(), ...now.keys()])].sort();
  return paths
    .flatMap((path) => {
      const header = headerOf(path, [old, now], modes.map((side) => side.get(path)));
      if (old.get(path) === now.get(path)) return header;
      const hunks = hunksOf(signedLines(...[old, now].map((side) => linesOf(side.has(path) && read(side.get(path))))));
      return [...header, `--- a/${path}`, `+++ b/${path}`].concat(hunks.length ? hunks : "(no line of text differs)");
    })
    .join("\n");
}
