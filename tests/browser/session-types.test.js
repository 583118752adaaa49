// web/lib/session.d.ts is what `tsc` holds the library to, so it must be what the wasm client was built with.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { test } from "node:test";
import { binary } from "./harness/index.js";

const HEADER = `// Generated from client-wasm/src/session, where changes belong. After \`cargo build\`, write it anew with
// BATON_WRITE_TYPES=1 node --test tests/browser/session-types.test.js
`;

/** A dev build has one module with every feature, so its types have more than the session's. */
const DECLARATION =
  /^(\/\*\*(?:(?!\*\/)[^])*\*\/\n)?export \w+ (Session|Commands|Listener|Transport|Engine|Polled) \{[^]*?^\}/gm;

test("the session's types are those that wasm-bindgen generates", async () => {
  const module = process.env.BATON_WASM === "release" ? "wasm/predict" : "wasm-dev/demo,simulate";
  const generated = await readFile(`${dirname(binary)}/../wasm/wasm32-unknown-unknown/${module}/module.d.ts`, "utf8");
  const declarations = [...generated.matchAll(DECLARATION)].sort((a, b) => a[2].localeCompare(b[2]));
  assert.equal(declarations.length, 6);
  const aliases = generated.match(/^type \w.*;$/gm).join("\n");
  // `Symbol.dispose` is newer than the language that the library keeps to.
  const tidied = declarations.map(([text]) => text.replace(/^.*Symbol\.dispose.*\n/m, "").replaceAll(" : ", ": ").replaceAll(", )", ")"));
  const expected = `${HEADER}\n${[aliases, ...tidied].join("\n\n")}\n`;

  const file = new URL("../../web/lib/session.d.ts", import.meta.url);
  if (process.env.BATON_WRITE_TYPES) await writeFile(file, expected);
  assert.equal(await readFile(file, "utf8"), expected);
});
