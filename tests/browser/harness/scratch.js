// Folders that last for one test, and the examples in the project's Markdown.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { atEnd } from "./cleanup.js";

export const root = fileURLToPath(new URL("../../..", import.meta.url));

/** Runs a program to its end. Rejects if it fails. */
export const run = (program, args, options) => promisify(execFile)(program, args, { timeout: 180_000, ...options });

/** Writes `{ path: content }` under `folder`. */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** Replaces a text in a file. Whatever watches the file sees one save, and never an empty file before it. */
export function editFile(folder, name, from, to) {
  const text = readFileSync(join(folder, name), "utf8");
  assert.ok(text.includes(from), from);
  writeFileSync(join(folder, ".edited"), text.replace(from, to));
  renameSync(join(folder, ".edited"), join(folder, name));
}

/** A new folder outside the checkout, from which none of the project's packages can be found. */
export function scratch(t, files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "baton-test-"));
  atEnd(t, () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  writeFiles(folder, files);
  return folder;
}

/** The bytes of each checkpoint in a running relay's folder, whose other files come and go. */
export function checkpointsIn(folder) {
  const names = readdirSync(folder).filter((name) => name.endsWith(".room"));
  return names.map((name) => readFileSync(join(folder, name)));
}

/** A page's code blocks, by the name that follows their language: ```js name. Every block must have one. */
export function blocksOf(page) {
  const blocks = {};
  const text = readFileSync(join(root, page), "utf8");
  for (const [, language, name, code] of text.matchAll(/^```(\w*) ?(.*)\n([^]*?)^```$/gm)) {
    if (!name || name in blocks) throw new Error(`${page}: a ${language} block needs a name of its own:\n${code}`);
    blocks[name] = code;
  }
  return blocks;
}
