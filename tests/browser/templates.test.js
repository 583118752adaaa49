// The templates of `baton new`, outside the checkout, with only the binary and the packed npm package. The React
// template's project is also where the hooks are tested.

/* global rendered, show */
import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { after, before, describe, test } from "node:test";
import { unwind } from "./harness/cleanup.js";
import { binary, eventually, join, until, useStage } from "./harness/index.js";
import { startProgram } from "./harness/programs.js";
import { blocksOf, editFile, root, run, scratch, writeFiles } from "./harness/scratch.js";

const home = scratch({ after });
const tarball = (await run(process.execPath, [`${root}package/build.js`, binary, home])).stdout.trim();
const stage = useStage();

const npm = (folder, ...args) => run("npm", args, { cwd: folder, env: { ...process.env, NO_COLOR: "1" } });

/** Does what a template's README says to do first. */
async function create(template) {
  const folder = `${home}/${template}`;
  await run(binary, ["new", folder, "--template", template]);
  assert.ok(readFileSync(`${folder}/README.md`, "utf8").includes(basename(tarball)));
  copyFileSync(tarball, `${folder}/${basename(tarball)}`);
  await npm(folder, "install", "--prefer-offline", "--no-audit", "--no-fund");
}

async function passesItsTests(folder) {
  assert.match((await npm(folder, "test")).stdout, /Tests +1 passed \(1\)/);
  await npm(folder, "run", "check");
}

/** A relay with the variables of the project's Dockerfile. */
function deploy(t, folder) {
  const variables = /^ENV (.*)/m.exec(readFileSync(`${folder}/Dockerfile`, "utf8"))[1];
  const here = variables.replaceAll("=/game", `=${folder}`).replace("=/state", `=${scratch(t)}`);
  return stage.extraRelay([], { env: Object.fromEntries(here.split(" ").map((pair) => pair.split("="))) });
}

/** Reads a page that may be in the middle of a reload. */
const across = (page, check, arg) => eventually(() => page.evaluate(check, arg).catch(() => false), String(check));

test("an unknown template is refused with the names of those there are", async () => {
  const refusal = { code: 2, stderr: /javascript, typescript, react/ };
  await assert.rejects(run(binary, ["new", `${home}/vue`, "--template", "vue"]), refusal);
});

describe("typescript", () => {
  const folder = `${home}/typescript`;
  before(() => create("typescript"));

  /** Walks to a coin with the mouse, and gives the score once the player stands still. */
  async function collect(page) {
    const [score, coin] = await across(
      page,
      () => globalThis.room && [room.me.confirmed.score, room.entities[0].state],
    );
    const box = await page.locator("canvas").boundingBox();
    await page.mouse.move(box.x + (coin.x * box.width) / 800, box.y + (coin.y * box.width) / 800);
    await page.mouse.down();
    const scored = await until(page, (score) => room.me.state.score > score && room.me.state.score, score);
    await page.mouse.up();
    return scored;
  }

  test("its test passes and its types hold", () => passesItsTests(folder));

  test("it plays as it would be deployed", async (t) => {
    await collect(await stage.open((await deploy(t, folder)).url));
  });

  test("under baton dev, an edit of the rules shows and the score is kept", async () => {
    const { url } = await stage.extraRelay(["dev"], { cwd: folder });
    const [ann, bo] = [await stage.open(url), await stage.open(url)];
    await bo.getByText("2 playing").waitFor();
    const [score, id] = [await collect(ann), await ann.evaluate(() => room.me.id)];

    editFile(folder, "rules.ts", "COIN_VALUE = 1;", "COIN_VALUE = 1000;");
    assert.equal(await across(ann, () => globalThis.room?.resumed && room.me.id), id);
    const next = await collect(ann);
    assert.ok(next > 1000 && next % 1000 >= score, `${score}, then ${next}`);

    const migrate = "migrate: (world) => world.players.forEach((player) => player.add('score', 1e6)),";
    editFile(folder, "rules.ts", "version: 1,", `version: 2, ${migrate}`);
    const migrated = ([id, least]) => globalThis.room?.entity(id)?.state.score >= least && room.players.length;
    for (const page of [ann, bo]) assert.equal(await across(page, migrated, [id, 1e6 + next]), 2);
  });
});

describe("react", () => {
  const folder = `${home}/react`;
  before(() => create("react"));

  /** Runs Vite's development server, aimed at `relay`, and gives its address. */
  async function startVite(t, relay) {
    const args = ["node_modules/vite/bin/vite.js", "--host", "127.0.0.1", "--port", "0"];
    const env = { ...process.env, NO_COLOR: "1", VITE_RELAY: relay.url };
    const vite = startProgram(t, process.execPath, args, { cwd: folder, env });
    return eventually(() => /http:\S+\//.exec(vite.lines().join("\n"))?.[0]);
  }

  async function pop(page, score) {
    // Of bubbles that overlap, the last is on top.
    await page.getByRole("button", { name: "Bubble" }).last().click();
    await page.getByText(`You: ${score}`, { exact: true }).waitFor();
  }

  test("its test passes and its types hold", () => passesItsTests(folder));

  test("it plays as it would be deployed", async (t) => {
    await npm(folder, "run", "build");
    await pop(await stage.open((await deploy(t, folder)).url), 1);
  });

  test("edits of the rules and of components show, and the score and the one seat are kept", async (t) => {
    const relay = await stage.extraRelay(["dev"], { cwd: folder });
    const url = await startVite(t, relay);
    const [ann, bo] = [await stage.open(url), await stage.open(url)];
    await bo.getByRole("listitem").nth(1).waitFor();
    await pop(ann, 1);
    await bo.getByText(/Player \d got 1\./).waitFor();
    await ann.evaluate(() => (globalThis.neverReloaded = true));

    editFile(folder, "rules.ts", "const POINTS = 1;", "const POINTS = 10;");
    editFile(folder, "rules.ts", "  hz: 20,", '  hz: 20,\n  tick() { console.log("ten a bubble"); },');
    await eventually(() => relay.log().includes("ten a bubble"));
    await pop(ann, 11);

    // Fast refresh keeps a component through the first edit, and replaces it for the second. The third changes the options.
    for (const [number, from, to] of [
      [1, "", ""],
      [2, "  const [failure", "  useState(0);\n  const [failure"],
      [3, "onError: setFailure", "onError: setFailure, budget: 50_000"],
    ]) {
      const app = readFileSync(`${folder}/src/App.tsx`, "utf8").replace(from, to);
      writeFiles(folder, { "src/App.tsx": app.replace(/<h1>.*</, `<h1>Edit ${number}<`) });
      for (const page of [ann, bo]) await page.getByText(`Edit ${number}`).waitFor();
      await pop(ann, 11 + 10 * number);
    }
    assert.ok(await ann.evaluate(() => globalThis.neverReloaded));
    assert.equal(relay.log().match(/joined/g).length, 2);
  });

  describe("the hooks", () => {
    const cleanups = [];
    let url;
    before(async () => {
      const page = (script) => `<!doctype html><body><script type="module" src="${script}"></script>`;
      writeFiles(folder, {
        "hooks.html": page("hooks.jsx"),
        "hooks.jsx": readFileSync(`${root}tests/browser/fixtures/hooks.jsx`),
        "guide.html": page("guide.jsx"),
        "App.jsx": blocksOf("docs/guide/react.md")["App.jsx"],
        "guide.jsx": `import { createRoot } from "react-dom/client"; import { App } from "./App.jsx";
          createRoot(document.body).render(<App url={import.meta.env.VITE_RELAY} />);`,
      });
      url = await startVite({ after: (cleanup) => cleanups.push(cleanup) }, stage.relay);
    });
    after(() => unwind(cleanups));

    async function open() {
      const page = await stage.open(`${url}hooks.html`);
      await until(page, () => !!globalThis.show);
      return page;
    }

    test("the guide's example", async () => {
      const [ann, bo] = [await stage.open(`${url}guide.html`), await stage.open(`${url}guide.html`)];
      await ann.getByText("Player 2 has 0").waitFor();
      for (const name of ["Click", "Cheer", "Click", "Cheer"]) await bo.getByRole("button", { name }).click();
      for (const text of [/Player \d has 2/, "2 heard"]) await ann.getByText(text).waitFor();
    });

    test("a component renders again only when what it reads has changed", async () => {
      const [ann, page] = [await stage.player("renders", { name: "Ann" }), await open()];
      await page.evaluate(() => show({ name: "renders", options: { name: "Bo" } }));
      await page.getByText('["Ann","Bo"]').waitFor();
      await until(ann, () => room.players.length === 2);
      await page.evaluate(() => void room.handle("barrier", () => new Promise(requestAnimationFrame)));
      for (const [action, shown] of [
        [() => room.me.set({ x: 1, y: 2 }), {}],
        [() => room.me.set({ score: 3 }), { score: "3" }],
        [() => room.me.set({ score: 6 }), { score: "6", best: "[true,false]" }],
        [() => void room.spawn("window"), {}],
        [() => void room.spawn("door", {}, { key: "front" }), { doors: "1" }],
        [() => room.entities.find((it) => it.key).set({ open: true }), {}],
        [() => room.shared.set({ turn: 1 }), { shared: '{"turn":1}' }],
        [() => room.shared.set({ turn: undefined }), { shared: "{}" }],
        [() => room.me.setName("Anna"), { players: '["Anna","Bo"]' }],
      ]) {
        await page.evaluate(() => rendered.clear());
        await ann.evaluate(action);
        await ann.evaluate(() => room.call("barrier", null, { to: room.players[1] }));
        for (const [id, text] of Object.entries(shown)) await page.locator(`#${id}`).getByText(text).waitFor();
        assert.deepEqual(await page.evaluate(() => [...rendered].sort()), Object.keys(shown).sort(), String(action));
      }
    });

    test("a component has one seat, in the room that it names, for as long as it is mounted", async () => {
      const [first, second] = [await stage.player("first", { maxPlayers: 2 }), await stage.player("second")];
      await first.evaluate(() => ["join", "leave"].forEach((event) => room.on(event, () => seen.push(event))));
      const page = await open();
      await page.evaluate(() => show({ name: "first" }));
      await until(page, () => globalThis.room?.name === "first");
      await page.evaluate(() => show({ name: "second" }));
      await until(second, () => room.players.length === 2);
      await until(first, () => room.players.length === 1);
      assert.deepEqual(await first.evaluate(() => seen), ["join", "join", "leave"]);
      await page.evaluate(() => show({}));
      await until(second, () => room.players.length === 1);
    });

    test("a message that comes with the join is heard, once", async () => {
      const page = await open();
      await page.evaluate(() => {
        const rules = { join: (world, to) => world.send("welcome", "hello", { to }), message: () => true };
        show({ name: "welcome", options: { rules } });
      });
      await until(page, () => globalThis.room?.call("barrier"));
      assert.deepEqual(await page.evaluate(() => seen), ["hello"]);
    });

    test("a failed join reaches the error boundary or onError, and another key tries again", async () => {
      await join(await stage.open(), "vault", { password: "sesame" });
      const page = await open();
      await page.evaluate(() => show({ name: "vault" }));
      await page.getByRole("alert").getByText("password").waitFor();
      await page.evaluate(() => show({ key: 1, name: "vault", options: { onError: ({ code }) => seen.push(code) } }));
      await until(page, () => seen.length);
      await page.evaluate(() => show({ key: 2, name: "vault", options: { password: "sesame" } }));
      await until(page, () => globalThis.room?.players.length === 2);
      assert.deepEqual(await page.evaluate(() => seen), ["password"]);
    });
  });
});
