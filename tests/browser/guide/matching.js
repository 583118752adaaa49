import assert from "node:assert/strict";
import { eventually, page, spy } from "./page.js";

const DEDICATED = ["--game", "rules.js", "--state", "state"];

page("matching", (example) => {
  example("duel: the first waits, and both get one new room", async ({ run }) => {
    const show = spy();
    const first = run({ show });
    await eventually(() => show.calls.length);
    assert.deepEqual(show.calls[0], ["1 waiting, 0 s"]);
    const [ann, bo] = (await Promise.all([first, run({ show })])).map(({ room }) => room);
    await eventually(() => ann.players.length === 2);
    assert.deepEqual([ann.name, ann.queue, ann.maxPlayers, ann.locked], [bo.name, "duel", 2, true]);
  });

  example(
    "party: friends share a team, the rules start the match, and the lobby is there afterwards",
    async ({ join, match, run }) => {
      const [annsLobby, bosLobby] = [await join("lobby", { name: "Ann" }), await join("lobby", { name: "Bo" })];
      const show = spy();
      const first = run({ lobby: annsLobby, show });
      await eventually(() => show.calls.flat().includes("Waiting for 1 of your friends"));
      const strangers = ["Cy", "Di"].map((name) => match("doubles", { name }));
      const [{ room }] = await Promise.all([first, run({ lobby: bosLobby, show }), ...strangers]);
      await eventually(() => room.phase === "playing");
      const mates = room.players.filter((player) => player.team === room.me.team);
      assert.deepEqual([mates.map((player) => player.name).sort(), room.players.length], [["Ann", "Bo"], 4]);
      assert.equal(room.me.identity, annsLobby.me.identity);
      await eventually(() => annsLobby.status === "closed" && bosLobby.status === "closed");
      assert.equal((await join(annsLobby.name, { open: false })).players.length, 1);
    },
    DEDICATED,
  );

  example(
    "cancel: the place is free at once",
    async ({ match, run, url }) => {
      const [cancelButton, waiting] = [{}, async (count) => (await (await fetch(`${url}/metrics`)).text()).includes(`baton_waiting_players ${count}`)];
      const search = run({ cancelButton });
      await eventually(() => waiting(1));
      cancelButton.onclick();
      assert.equal((await search).room, null);
      await eventually(() => waiting(0));
      await assert.rejects(match("mine", { players: 1 }), { code: "missing" });
    },
    DEDICATED,
  );
});
