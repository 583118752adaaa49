// Packs the npm package from a built relay, so that it holds the very files that the relay serves.
//
//   node package/build.js BINARY FOLDER     prints the tarball's path

import { execFileSync, spawn } from "node:child_process";
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { createInterface } from "node:readline";

const MODULES = ["baton", "baton-predict", "baton-host"];
/** Those that have no wasm of their own. */
const SCRIPTS = ["baton-link.js", "baton-match.js", "baton-rules.js", "baton-webtransport.js"];
const SERVED = [
  ...MODULES.flatMap((name) => [`${name}.js`, `${name}.wasm`]),
  ...SCRIPTS,
  ...["baton.d.ts", "baton-overlay.js", "baton-overlay.d.ts", "baton-test.js", "baton-test.wasm", "baton-test.d.ts"],
];

/** @type {(binary: string, folder: string) => Promise<void>} */
async function download(binary, folder) {
  // No BATON_* setting of whoever builds may reach it.
  const relay = spawn(binary, ["--port", "0", "--log", "error"], { env: {}, stdio: ["ignore", "pipe", "inherit"] });
  try {
    const { value: greeting = "" } = await createInterface(relay.stdout)[Symbol.asyncIterator]().next();
    const url = /http:\S+/.exec(greeting)?.[0];
    if (!url) throw new Error(`${binary} printed no address`);
    for (const name of SERVED) {
      const response = await fetch(new URL(name, url));
      if (!response.ok) throw new Error(`${binary} answers /${name} with ${response.status}`);
      await writeFile(join(folder, name), new Uint8Array(await response.arrayBuffer()));
    }
  } finally {
    relay.kill();
  }
}

/**
 * The copy that a bundler's development server takes. Vite before 8 moves a package's scripts away
 * from its other files, so here the wasm is inside them.
 * @param {string} folder
 */
async function addDevelopmentCopy(folder) {
  const copy = join(folder, "development");
  await cp(new URL("development", import.meta.url), copy, { recursive: true });
  for (const name of ["index.js", ...SCRIPTS]) await cp(join(folder, name), join(copy, name));
  for (const name of MODULES) {
    const [script, wasm] = await Promise.all([".js", ".wasm"].map((ending) => readFile(join(folder, name + ending))));
    const parts = String(script).split(new RegExp(`new URL\\(.\\./${name}\\.wasm., ?import\\.meta\\.url\\)`));
    if (parts.length !== 2) throw new Error(`${name}.js does not name its wasm exactly once`);
    const inline = `new URL("data:application/wasm;base64,${wasm.toString("base64")}")`;
    await writeFile(join(copy, `${name}.js`), parts.join(inline));
  }
}

/** @type {(binary: string, destination: string) => Promise<string>} */
async function pack(binary, destination) {
  const version = execFileSync(binary, ["--version"], { encoding: "utf8" }).trim().split(" ").pop();
  const folder = await mkdtemp(join(tmpdir(), "baton-client-"));
  try {
    await download(binary, folder);
    for (const name of ["index.js", "home.js", "react.js", "react.d.ts", "membership.js", "README.md", "../LICENSE"]) {
      await cp(new URL(name, import.meta.url), join(folder, basename(name)));
    }
    await addDevelopmentCopy(folder);
    const manifest = JSON.parse(await readFile(new URL("package.json", import.meta.url), "utf8"));
    await writeFile(join(folder, "package.json"), JSON.stringify({ ...manifest, version }, null, 2));
    await mkdir(destination, { recursive: true });
    execFileSync("npm", ["pack", "--loglevel=error", "--pack-destination", destination], { cwd: folder });
    return join(destination, `${manifest.name}-${version}.tgz`);
  } finally {
    await rm(folder, { recursive: true });
  }
}

const [binary, destination] = process.argv.slice(2);
if (!destination) {
  console.error("Usage: node package/build.js BINARY FOLDER. scripts/release builds the binary and runs this.");
  process.exit(2);
}
console.log(await pack(resolve(binary), resolve(destination)));
