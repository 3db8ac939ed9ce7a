// Keeps the page connected, and passes what comes to its parts.
import { Controls } from "./controls.js";
import { byId, fillSelect, make, setText, whenChanged } from "./dom.js";
import { InputTabs } from "./inputs.js";
import { Listener } from "./listening.js";
import { Messages } from "./messages.js";
import { Midi } from "./midi.js";
import { showFiring } from "./network.js";
import { Presets } from "./presets.js";
import { Scene } from "./scene.js";
import { Strips } from "./strips.js";
import { Voices } from "./voices.js";

const RETRY_MS = 1000, SILENCE_MS = 3000;
const MOST_STRIPS = 12; // with more, only those of the chosen input are shown
const HOLDS = {
  asked: "The outputs are muted, as was asked at the start.",
  howl_risk: "The outputs started muted, since the speakers could feed the microphone. Use headphones.",
  feedback: "Feedback was heard, so the outputs are muted. Turn them down, or move the microphone.",
};
let socket, layout, state, latestFrame, heardAt = performance.now(), chosenInput = "", isListening = false;

function send(command) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(command));
}
const follow = () => send({ do: "follow", input: chosenInput, sound: isListening });

const controls = new Controls(send), strips = new Strips(controls), scene = new Scene(), listener = new Listener();
const presets = new Presets(send), messages = new Messages(), voices = new Voices(send), midi = new Midi(send, () => state && showState());
const tabs = new InputTabs((name) => {
  chosenInput = name;
  follow();
  showState();
});
const record = controls.toggle("record", "Record", { class: "record", id: "record" });
byId("urgent").append(record, controls.toggle("mixer.mute", "Mute all", { class: "mute" }));

const layOutTabs = whenChanged((inputs, chosen) => tabs.build(inputs, chosen));
const layOutStrips = whenChanged((inputs, outputs, effects) => strips.build(inputs, outputs, effects));
const layOutScene = whenChanged((streams, channelHz) => scene.setUp(streams, channelHz));
const layOutSettings = whenChanged((mixer, { name: input, isShared, plugins }, enrolled) => {
  controls.voices = enrolled;
  const group = (name, note, parameters) => make("div", { class: "group", role: "group", "aria-label": name },
    make("h2", {}, name, make("small", {}, note)), ...parameters.map((each) => controls.parameter(each, name)));
  byId("settings").replaceChildren(
    group("mixer", input ? "all inputs" : "", mixer.filter(({ name }) => name !== "mute")),
    ...plugins.map(({ name, parameters }) => group(name, isShared ? "shared" : input, parameters)));
});
const listOutputs = whenChanged((outputs, routes) => {
  const named = (n) => routes.filter(([, to]) => to.includes(n)).map(([stream]) => stream).join(", ") || "nothing";
  const each = Array.from({ length: outputs }, (_, index) => [index + 1, `output ${index + 1}: ${named(index + 1)}`]);
  fillSelect(byId("listen-to"), [[0, "all outputs"], ...each], byId("listen-to").value);
});

function showBanners() {
  const isOpen = socket.readyState === WebSocket.OPEN, isQuiet = performance.now() - heardAt > SILENCE_MS;
  const isGone = isQuiet || (!isOpen && Boolean(state));
  let alarm = "", hint = "";
  if (isGone) alarm = "stream-asa is gone. Reconnecting… If you have started it again, it may have a new address.";
  else if (!state) hint = "";
  else if (!state.devices) hint = "Starting. The first start of a preset can take half a minute.";
  else if (!state.playing) alarm = `No sound: the engine is gone. Reconnecting… ${state.waitingFor}`;
  else if (state.hold) alarm = HOLDS[state.hold] + (state.virtualStreams.length ? " The virtual microphone is live." : "");
  if (state && !isGone) {
    if (state.learning) hint = `Now move a knob or press a pad, for ${state.learning.replace(/^routes\./, "").replace(/[._]/g, " ")}.`;
    else if (midi.isLearning) hint = state.midi.problem ? "A control can be mapped once MIDI works." : "Choose the control to map.";
    else if (state.coming) hint = `Warming up ${state.coming}. The present one plays until then.`;
  }
  setText(byId("alarm-text"), alarm);
  setText(byId("hint-text"), hint);
  [byId("alarm").hidden, byId("hint").hidden] = [!alarm, !hint];
  byId("unmute").hidden = isGone || !state?.playing || !state.hold;
  byId("midi").hidden = !(midi.isLearning || state?.learning);
  byId("main").inert = byId("tools").inert = byId("urgent").inert = isGone;
  document.body.classList.toggle("gone", isGone);
  if (isGone) messages.hide();
  if (isGone || !state?.playing) {
    for (const id of ["delay", "load", "dropouts"]) setText(byId(id), "–");
    const silence = { peaksDb: Object.keys(state?.routes ?? {}).map((stream) => [stream, null]), sources: [] };
    for (const part of [strips, tabs]) part.showLevels(silence);
  }
  // A tablet that has slept may hold a connection that is long dead.
  if (isOpen && isQuiet) reconnect();
}

function showState() {
  const { inputs, outputs } = layout, input = inputs.find(({ name }) => name === chosenInput) ?? inputs[0];
  const showsAll = inputs.flatMap(({ streams }) => streams).length <= MOST_STRIPS;
  layOutTabs(inputs.map(({ name, channel, streams }) => ({ name, channel, streams })), input.name);
  layOutStrips((showsAll ? inputs : [input]).map(({ name, channel, streams }) => ({ name, channel, streams })), outputs, layout.effects);
  layOutScene(input.streams.map(({ name, short, colour }) => ({ name, short, colour })), layout.channelHz);
  layOutSettings(layout.mixer, { name: input.name, isShared: input.isShared, plugins: input.plugins }, layout.voices);
  listOutputs(outputs, Object.entries(state.routes).map(([stream, { to }]) => [stream, to]));

  const values = { ...state.values }, seconds = state.recordedSeconds;
  for (const [name, { to }] of Object.entries(state.routes)) for (const n of to) values[`routes.${name}.to.${n}`] = true;
  controls.show({ ...state, values });
  strips.show(state, outputs);
  tabs.show(state);
  messages.show(state);
  for (const part of [presets, voices, midi]) part.show(layout, state);
  setText(record, seconds === null ? "Record" : `● Rec ${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`);
  setText(byId("devices"), state.devices?.join(" → ") ?? "");
  setText(byId("scene-of"), input.name ? `of ${input.name}, the last 8 s` : "the last 8 s, coloured by stream");
  setText(byId("strips-of"), showsAll ? "" : `of ${input.name}`);
  byId("listening").hidden = !layout.canListen;
  showBanners();
}

function draw() {
  const frame = latestFrame, { delayMs, load, dropouts } = frame;
  latestFrame = null;
  scene.draw();
  for (const part of [strips, tabs]) part.showLevels(frame);
  setText(byId("delay"), `${delayMs.toFixed(1)} ms`);
  setText(byId("load"), `${Math.round(100 * load)}%`);
  setText(byId("dropouts"), String(dropouts));
  byId("load").classList.toggle("bad", load > 0.8);
  byId("dropouts").classList.toggle("bad", dropouts > 0);
}

function receive({ data }) {
  heardAt = performance.now();
  if (typeof data !== "string") return isListening && listener.play(data, Number(byId("listen-to").value));
  const message = JSON.parse(data);
  if (message.type === "layout") {
    layout = message; // a state follows it
  } else if (message.type === "state") {
    state = message;
    if (layout) showState();
  } else if (message.type !== "frame") {
    presets.hear(message);
  } else if (state && !document.hidden) {
    scene.add(message);
    showFiring(message.firing);
    if (!latestFrame) requestAnimationFrame(draw);
    latestFrame = message;
  }
}

function connect() {
  socket = new WebSocket(new URL("socket", location.href).href.replace("http", "ws"));
  Object.assign(socket, { binaryType: "arraybuffer", onmessage: receive, onclose: reconnect });
  socket.onopen = () => ((heardAt = performance.now()), follow());
}

function reconnect() {
  socket.onclose = socket.onmessage = null;
  socket.close();
  showBanners();
  setTimeout(connect, RETRY_MS);
}

byId("unmute").onclick = () => send({ do: "unmute" });
byId("done").onclick = () => midi.setLearning(false);
byId("help").onclick = ({ target }) => target.setAttribute("aria-pressed", document.body.classList.toggle("helping"));
byId("listen").onclick = ({ target }) => {
  target.setAttribute("aria-pressed", (isListening = !isListening));
  listener.start();
  follow();
};
// So that what has the focus is scrolled clear of the bars.
const bars = new ResizeObserver(() => {
  document.documentElement.style.scrollPadding = `${byId("top").offsetHeight + 12}px 0 ${byId("bottom").offsetHeight + 12}px`;
  document.body.style.paddingBottom = `${byId("bottom").offsetHeight}px`;
});
for (const id of ["top", "bottom"]) bars.observe(byId(id));
connect();
setInterval(showBanners, RETRY_MS);
