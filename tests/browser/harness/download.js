// The library as Node uses it: files in a folder, from which `ws` can be found.

import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { fileURLToPath, pathToFileURL } from "node:url";

const scratch = fileURLToPath(new URL("../../../target/tmp/", import.meta.url));

/** Copies the library from a relay. Returns its folder, its first module's URL, and a function that deletes it. */
export async function downloadLibrary(relayUrl, modules = ["baton", "baton-predict", "baton-host"]) {
  await mkdir(scratch, { recursive: true });
  const folder = await mkdtemp(`${scratch}library-`);
  for (const name of [...modules.flatMap((module) => [`${module}.js`, `${module}.wasm`]), "baton-link.js", "baton-match.js", "baton-rules.js"]) {
    const response = await fetch(`${relayUrl}/${name}`);
    await writeFile(`${folder}/${name}`, Buffer.from(await response.arrayBuffer()));
  }
  return {
    folder,
    entry: pathToFileURL(`${folder}/${modules[0]}.js`).href,
    remove: () => rm(folder, { recursive: true }),
  };
}
