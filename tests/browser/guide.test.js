// The guide's examples. Those that need a page are here; guide/ runs the others in Node.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { describe, test } from "node:test";
import "./guide/authority.js";
import "./guide/disconnects.js";
import "./guide/elsewhere.js";
import "./guide/entities.js";
import "./guide/fields.js";
import "./guide/lasting.js";
import "./guide/matching.js";
import "./guide/messages.js";
import "./guide/network.js";
import { covered } from "./guide/page.js";
import "./guide/prediction.js";
import "./guide/relevancy.js";
import "./guide/rooms.js";
import "./guide/rules.js";
import { SLOW_RELOADS, until, useStage } from "./harness/index.js";
import { blocksOf, root, scratch } from "./harness/scratch.js";

test("every page of the guide is tested, and in its index", () => {
  const pages = readdirSync(`${root}docs/guide`).filter((name) => name.endsWith(".md") && name !== "README.md");
  assert.deepEqual(covered.map((name) => `${name}.md`).sort(), pages.sort());
  const index = readFileSync(`${root}docs/guide/README.md`, "utf8");
  assert.deepEqual(
    pages.filter((name) => !index.includes(`(${name})`)),
    [],
  );
});

describe("in a page", () => {
  const stage = useStage();

  async function open(t, guidePage, name) {
    const code = blocksOf(`docs/guide/${guidePage}.md`)[name];
    const folder = scratch(t, { "index.html": `<script type="module">${code}globalThis.room = room;</script>` });
    const page = await stage.open((await stage.extraRelay(["--web", folder, ...SLOW_RELOADS])).url);
    await until(page, () => !!globalThis.room);
    return page;
  }

  test("reload: the gold is still there", async (t) => {
    const page = await open(t, "disconnects", "reload");
    const id = await page.evaluate(async () => {
      room.me.add("gold", 5);
      room.handle("arrived", () => null);
      await room.call("arrived");
      return room.me.id;
    });
    await page.reload();
    assert.deepEqual(await until(page, () => globalThis.room && [room.me.id, room.me.state.gold]), [id, 5]);
  });

  test("overlay: it shows the room that it hands back", async (t) => {
    const page = await open(t, "network", "overlay");
    await page.getByText("Network: live").waitFor();
    assert.equal(await page.evaluate(() => room.name), "arena");
  });
});
