// The drop-in network overlay. It reads only a room's public members, and no join fetches it.

/**
 * @typedef {import("./lib/types").Room} Room
 * @typedef {Room["stats"]} Stats
 * @typedef {{ at: number, stats: Stats }} Sample
 * @typedef {Exclude<keyof Stats, "lastMiss" | "prediction" | "transport">} Figure
 * @typedef {{ label: string, of: Figure, unit: string, floor: number, high?: number, advice?: string }} Gauge
 */

const SAMPLE_MS = 250;
/** Fifteen seconds. */
const POINTS = 60;
/** A rate is the mean over this many samples: one second. */
const RATE_SAMPLES = 4;
const SLOW_JOIN_MS = 3000;

/**
 * A unit that ends in "/s" makes a rate of a total. `floor` is the least that a graph's top stands
 * for, so that noise looks flat. Of the gauges above their `high`, the first gives its advice.
 * @type {Gauge[]}
 */
const GAUGES = [
  {
    label: "Round trip",
    of: "rtt",
    unit: "ms",
    floor: 100,
    high: 250,
    advice: "The round trip is long: the relay is far away, or the link is congested.",
  },
  {
    label: "Jitter",
    of: "jitter",
    unit: "ms",
    floor: 30,
    high: 50,
    advice: "The delay is uneven, so others are drawn further in the past to keep them smooth.",
  },
  { label: "Bytes in", of: "bytesIn", unit: "B/s", floor: 1000 },
  { label: "Bytes out", of: "bytesOut", unit: "B/s", floor: 1000 },
  { label: "Frames in", of: "framesIn", unit: "/s", floor: 60 },
  { label: "Frames out", of: "framesOut", unit: "/s", floor: 60 },
  {
    label: "Queue",
    of: "queuedBytes",
    unit: "B",
    floor: 1000,
    high: 64_000,
    advice: "Reliable messages are made faster than they leave. Send fewer, or put the data in fields.",
  },
  { label: "Interpolation", of: "delay", unit: "ms", floor: 200 },
  {
    label: "Corrections",
    of: "corrections",
    unit: "/s",
    floor: 5,
    high: 5,
    advice: "Prediction is often wrong. Does `step` or `move` read a clock, a random number or a variable outside it?",
  },
];

const STYLE = `
  :host { all: initial; display: block; width: 264px; max-width: calc(100vw - 16px) }
  :host([floating]) { position: fixed; top: 8px; right: 8px; z-index: 2147483647; pointer-events: none }
  details { padding: 6px 10px; border-radius: 8px; background: #0b0f18e6; color: #e8ecf4;
    font: 12px/18px system-ui, sans-serif; font-variant-numeric: tabular-nums; box-shadow: 0 0 0 1px #ffffff26 }
  summary { cursor: pointer; pointer-events: auto; font-weight: 600; color: #6ee7a8 }
  p { margin: 4px 0; color: #ffd479; overflow-wrap: anywhere; pointer-events: auto }
  table + p { color: #a9b4c9 }
  p:empty { display: none }
  table { width: 100%; border-spacing: 0 2px; table-layout: fixed; white-space: nowrap }
  th { padding: 0; font-weight: 400; text-align: left; color: #a9b4c9 }
  td { padding: 0 0 0 8px; text-align: right }
  svg { display: block; width: 100%; height: 16px; background: #ffffff0d; color: #7cc4ff }
  path { fill: currentColor; fill-opacity: 0.25; stroke: currentColor; vector-effect: non-scaling-stroke }
  .high, .high svg, .high th { color: #ffd479 }`;

/** @type {(parent: ParentNode, tag: string, text?: string) => HTMLElement} */
function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

/** @type {(value: number, unit: string) => string} */
function format(value, unit) {
  if (value < 1000 || !unit.startsWith("B")) return `${Math.round(value)} ${unit}`;
  return value < 1e6 ? `${(value / 1e3).toFixed(1)} k${unit}` : `${(value / 1e6).toFixed(1)} M${unit}`;
}

/** Names the last field that was predicted wrongly. @param {Stats} stats */
function describeMiss({ lastMiss }) {
  if (!lastMiss) return "";
  const { kind, entity, field, by } = lastMiss;
  return `Last miss: ${field} of ${kind} ${entity}${by ? `, by ${Number(Math.abs(by).toPrecision(3))}` : ""}`;
}

/** One gauge's line: its name, its figure and its graph. */
class Row {
  /** @type {number[]} */
  #values = [];
  #row;
  #figure;
  #line;

  /**
   * @param {HTMLElement} table
   * @param {Gauge} gauge
   */
  constructor(table, gauge) {
    this.gauge = gauge;
    this.#row = add(table, "tr");
    add(this.#row, "th", gauge.label);
    this.#figure = add(this.#row, "td");
    const [graph, line] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
    graph.setAttribute("viewBox", `0 0 ${POINTS - 1} 100`);
    graph.setAttribute("preserveAspectRatio", "none");
    graph.setAttribute("aria-hidden", "true");
    this.#line = add(this.#row, "td").appendChild(graph).appendChild(line);
  }

  /**
   * Shows the newest sample, and returns whether it is too high.
   * @param {Sample} now
   * @param {Sample} before
   */
  show(now, before) {
    const { of, unit, floor, high = Infinity } = this.gauge;
    const seconds = Math.max(now.at - before.at, SAMPLE_MS) / 1000;
    const [total, earlier] = [now.stats[of] ?? 0, before.stats[of] ?? 0];
    const value = unit.endsWith("/s") ? (total - earlier) / seconds : total;
    const values = (this.#values = [...this.#values, value].slice(-POINTS));
    const [top, left] = [Math.max(floor, ...values) * 1.1, POINTS - values.length];
    const points = values.map((point, i) => `L${left + i} ${Math.round(100 - (100 * point) / top)}`);
    this.#line.setAttribute("d", `M${left} 110${points.join("")}H${POINTS + 1}V110`);
    this.#figure.textContent = format(value, unit);
    return this.#row.classList.toggle("high", value > high);
  }
}

const TRANSPORTS = { websocket: "WebSocket", webtransport: "WebTransport" };

class Panel {
  element = document.createElement("baton-overlay");
  /** @type {Sample[]} */
  #samples = [];
  /** @type {Row[] | undefined} */
  #rows;
  /** @type {HTMLElement | undefined} */
  #miss;
  #box;
  #title;
  #words;

  constructor() {
    const root = this.element.attachShadow({ mode: "open" });
    // Unlike a <style>, this is allowed under a strict content security policy.
    root.adoptedStyleSheets = [new CSSStyleSheet()];
    root.adoptedStyleSheets[0].replaceSync(STYLE);
    this.#box = Object.assign(add(root, "details"), { open: true });
    this.#title = add(this.#box, "summary");
    this.#words = Object.assign(add(this.#box, "p"), { role: "status" });
    // A focused summary would fold at every press of a game's space bar.
    this.#title.onmousedown = (event) => event.preventDefault();
  }

  /** @type {(status: string, words?: string) => void} */
  say(status, words = "") {
    this.#title.textContent = `Network: ${status}`;
    this.#title.classList.toggle("high", words !== "");
    if (this.#words.textContent !== words) this.#words.textContent = words;
  }

  /** @param {Room} room */
  show(room) {
    if (!this.#rows) {
      const table = add(this.#box, "table");
      this.#rows = GAUGES.map((gauge) => new Row(table, gauge));
    }
    const now = { at: performance.now(), stats: room.stats };
    this.#samples = [...this.#samples.slice(-RATE_SAMPLES), now];
    const [worst] = this.#rows.filter((row) => row.show(now, this.#samples[0]));
    (this.#miss ??= add(this.#box, "p")).textContent = describeMiss(now.stats);
    const slow = "This device is too slow to predict the world, so it predicts only its own player.";
    const advice = now.stats.prediction === "reduced" ? slow : worst?.gauge.advice;
    const lost = "The link is down. The relay keeps the seat for a while, and reliable messages wait.";
    const trouble = { live: advice, reconnecting: lost, closed: room.error?.message };
    const { transport } = now.stats;
    const over = room.status === "live" && transport ? ` on ${TRANSPORTS[transport]}` : "";
    this.say(room.status + over, trouble[room.status]);
  }
}

/** @type {typeof import("./baton-overlay.d.ts").overlay} */
export function overlay(room, { signal, parent } = {}) {
  if (!globalThis.document || signal?.aborted) return room;
  if (!room || !("stats" in room || "then" in room))
    throw new TypeError("overlay takes a room, or the promise from join.");
  const panel = new Panel();
  panel.element.toggleAttribute("floating", !parent);
  (parent ?? document.body ?? document.documentElement).append(panel.element);

  panel.say("joining");
  const slow = "The relay has not answered yet. A host that sleeps when idle can take a while to wake.";
  let timer = setTimeout(() => panel.say("joining", slow), SLOW_JOIN_MS);
  /** @param {any} joined */
  const watch = (joined) => {
    clearTimeout(timer);
    panel.show(joined);
    if (joined.status !== "closed" && !signal?.aborted) timer = setTimeout(watch, SAMPLE_MS, joined);
  };
  Promise.resolve(room).then(watch, (error) => {
    clearTimeout(timer);
    panel.say("could not join", String(error?.message ?? error));
  });
  signal?.addEventListener("abort", () => panel.element.remove());
  return room;
}
