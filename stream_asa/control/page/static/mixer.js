// A strip for each stream, with its row of the matrix, and the parameters.
import { byId, make } from "./dom.js";

const FADER = { low: -60, high: 12, step: 0.5, home: 0, ceiling: 0, toValue: (db) => (db <= -60 ? -120 : db) };
const METER_RANGE_DB = 60, METER_FALL_DB = 1.2;
const signed = (db) => (db <= -120 ? "off" : `${db > 0 ? "+" : ""}${db.toFixed(1).replace("-", "−")} dB`);

export class Mixer {
  #strips = new Map();

  constructor(controls) {
    this.controls = controls;
  }

  buildStrips(streams, outputs) {
    const numbers = Array.from({ length: outputs }, (_, index) => index + 1);
    this.#strips.clear();
    byId("strips").replaceChildren(...streams.map((stream) => this.#strip(stream, numbers)));
    const heads = [make("td"), make("th", {}, "Level and gain"), make("td", { colspan: 3 })];
    if (outputs) heads.push(make("th", { colspan: outputs }, "Outputs"));
    document.querySelector("thead").replaceChildren(make("tr", {}, ...heads));
  }

  #strip({ name, colour }, numbers) {
    const { controls } = this, route = `routes.${name}`, bar = make("i");
    const [fader, gain] = controls.slider(`${route}.gain_db`, `${name} gain`, { ...FADER, describe: signed });
    const button = (what, text) => controls.toggle(`${route}.${what}`, text, { class: what, "aria-label": `${what} ${name}` });
    const send = (n) => controls.toggle(`${route}.to.${n}`, String(n), { class: "send", "aria-label": `${name} to output ${n}` });
    const row = make("tr", {},
      make("th", { scope: "row", title: name }, name),
      make("td", { class: "level" }, fader, make("div", { class: "meter" }, bar)),
      make("td", {}, gain),
      make("td", {}, button("mute", "Mute")),
      make("td", {}, button("solo", "Solo")),
      ...numbers.map((n) => make("td", { class: n === 1 ? "first-send" : "" }, send(n))));
    row.style.setProperty("--tint", colour);
    this.#strips.set(name, { row, bar, db: -Infinity });
    return row;
  }

  buildParameters(parameters) {
    const groups = new Map();
    for (const parameter of parameters.filter(({ target }) => target !== "mixer.mute")) {
      const owner = parameter.target.slice(0, -parameter.name.length - 1);
      if (!groups.has(owner)) groups.set(owner, make("div", { class: "group", role: "group", "aria-label": owner }, make("h2", {}, owner)));
      groups.get(owner).append(this.#parameter(parameter, owner));
    }
    byId("settings").replaceChildren(...groups.values());
  }

  #parameter({ target, name, kind, help, low, high, unit, live, choices, default: home }, owner) {
    const { controls } = this, label = name.replace(/_(db|hz|ms|s)$/, "").replaceAll("_", " ");
    let parts;
    if (kind === "boolean") return controls.toggle(target, label, { "data-help": help });
    if (kind === "choice") {
      parts = [controls.choice(target, `${owner} ${label}`, choices)];
    } else if (low === null || high === null || (kind === "integer" && high - low > 100)) {
      parts = [controls.number(target, `${owner} ${label}`, low, high)];
    } else {
      const step = kind === "integer" ? 1 : 10 ** Math.floor(Math.log10((high - low) / 100));
      parts = controls.slider(target, `${owner} ${label}`, {
        low, high, step, home,
        onRelease: !live && owner !== "mixer",
        toValue: (value) => (home === null && value === low ? null : value),
        describe: (value) => (value === null ? "off" : `${Number(value.toPrecision(4))} ${unit}`),
      });
    }
    parts[0].dataset.help = help;
    return make("div", { class: "row" }, make("span", {}, label), ...parts);
  }

  showHeard(streams) {
    for (const { name, heard } of streams) this.#strips.get(name).row.classList.toggle("silent", !heard);
  }

  showLevels(peaksDb) {
    for (const [name, db] of peaksDb) {
      const strip = this.#strips.get(name);
      if (!strip) continue;
      strip.db = Math.max(db, strip.db - METER_FALL_DB);
      strip.bar.style.transform = `scaleX(${Math.min(Math.max(1 + strip.db / METER_RANGE_DB, 0), 1)})`;
    }
  }
}
