// Keeps the page connected, and passes what comes to its parts.
import { Controls } from "./controls.js";
import { byId, make, setText, whenChanged } from "./dom.js";
import { Listener } from "./listening.js";
import { Mixer } from "./mixer.js";
import { showFiring } from "./network.js";
import { Scene } from "./scene.js";

const RETRY_MS = 1000, SILENCE_MS = 3000;
let socket, state, latestFrame, heardAt = 0, isLearning = false, isListening = false, takenName = null;

function send(command) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(command));
}

const controls = new Controls(send), mixer = new Mixer(controls), scene = new Scene(), listener = new Listener();
const record = controls.toggle("record", "Record", { class: "record", id: "record" });
byId("urgent").append(record, controls.toggle("mixer.mute", "Mute all", { class: "mute" }));

const shortName = (name) => name.split(/[\\/]/).pop();
const options = (pairs) => pairs.map(([value, text]) => make("option", { value }, text));
const layOutStreams = whenChanged((streams, outputs, channelHz) => {
  mixer.buildStrips(streams, outputs);
  scene.setUp(streams, channelHz);
  const each = Array.from({ length: outputs }, (_, index) => [index + 1, `output ${index + 1}`]);
  byId("listen-to").replaceChildren(...options([[0, "all outputs"], ...each]));
});
const layOutParameters = whenChanged((parameters) => mixer.buildParameters(parameters));
const listPresets = whenChanged((names, playing) => {
  byId("preset").replaceChildren(...options(names.map((name) => [name, shortName(name)])));
  byId("preset").value = playing;
});
const listNotices = whenChanged((notices) => {
  const lines = notices.map(({ kind, text }) => make("li", { class: kind }, kind === "info" ? text : `${kind}: ${text}`));
  byId("notices").replaceChildren(...lines.reverse());
});

function showBanner() {
  const isGone = socket.readyState !== WebSocket.OPEN || (state?.playing && performance.now() - heardAt > SILENCE_MS);
  let text = "", isCalm = false;
  if (isGone) text = "stream-asa is gone. Reconnecting… If you have started it again, open its new address.";
  else if (!state) text = "";
  else if (!state.devices) [text, isCalm] = ["Starting. The first start of a preset can take a minute.", true];
  else if (!state.playing) text = `No sound: the engine is gone. Reconnecting… ${state.waitingFor}`;
  else if (state.held) text = "The outputs started muted. If the speakers could feed the microphone, use headphones.";
  else if (state.learning) [text, isCalm] = [`Now move a knob or press a pad, for ${state.learning}.`, true];
  else if (isLearning) [text, isCalm] = ["Choose the control to map.", true];
  else if (state.coming) [text, isCalm] = [`Warming up ${state.coming}. The present one plays until then.`, true];
  setText(byId("banner-text"), text);
  Object.assign(byId("banner"), { hidden: !text, className: isCalm ? "calm" : "" });
  byId("release").hidden = isGone || !state?.playing || !state.held;
  byId("done").hidden = !isCalm || !(isLearning || state.learning);
  byId("main").inert = byId("tools").inert = byId("urgent").inert = Boolean(isGone);
}

function showState() {
  layOutStreams(state.streams.map(({ name, colour }) => ({ name, colour })), state.outputs, state.channelHz);
  layOutParameters(state.parameters);
  listPresets(state.presets, state.preset);
  listNotices(state.notices);
  const values = { ...state.values }, seconds = state.recordedSeconds;
  for (const { name, to } of state.streams) for (const n of to) values[`routes.${name}.to.${n}`] = true;
  controls.show(values, state.mapped, state.learning);
  mixer.showHeard(state.streams);
  setText(record, seconds === null ? "Record" : `● ${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`);
  setText(byId("playing"), shortName(state.preset));
  setText(byId("devices"), state.devices?.join(" → ") ?? "");
  byId("listening").hidden = !state.canListen;
  showBanner();
}

function draw() {
  const { delayMs, load, dropouts, peaksDb } = latestFrame;
  latestFrame = null;
  scene.draw();
  mixer.showLevels(peaksDb);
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
  if (message.type === "state") {
    const hasLearned = state?.learning && !message.learning;
    state = message;
    if (hasLearned) setLearning(false);
    showState();
  } else if (message.type === "unsaved") {
    takenName = message.problem ? null : message.name;
    askForName(message.name, message.problem ?? "There is a preset of that name. Saving again replaces it.");
  } else if (state && !document.hidden) {
    scene.add(message);
    showFiring(message.firing);
    if (!latestFrame) requestAnimationFrame(draw);
    latestFrame = message;
  }
}

function connect() {
  socket = new WebSocket(new URL("socket", location.href).href.replace("http", "ws"));
  Object.assign(socket, { binaryType: "arraybuffer", onmessage: receive });
  socket.onopen = () => send({ do: "listen", on: isListening });
  socket.onclose = () => {
    showBanner();
    setTimeout(connect, RETRY_MS);
  };
}

function setLearning(on) {
  isLearning = on;
  byId("learn").setAttribute("aria-pressed", on);
  document.body.classList.toggle("learning", on);
  if (!on) send({ do: "learn", target: null });
  showBanner();
}

// While learning, a control is only chosen, and keeps its value.
for (const kind of ["pointerdown", "mousedown", "touchstart", "click", "keydown"]) {
  document.addEventListener(kind, (event) => {
    if (isLearning && event.key === "Escape") return setLearning(false);
    const target = isLearning && event.target.closest?.("[data-target]")?.dataset.target;
    if (!target || event.key === "Tab") return;
    event.preventDefault();
    event.stopPropagation();
    if (["Enter", " "].includes(event.key) || !event.key) send({ do: "learn", target });
  }, { capture: true, passive: false });
}

function askForName(name, problem) {
  byId("save-name").value = name;
  setText(byId("save-problem"), problem);
  byId("saving").returnValue = "";
  byId("saving").showModal();
}

byId("learn").onclick = () => setLearning(!isLearning);
byId("release").onclick = () => send({ do: "release" });
byId("load-preset").onclick = () => send({ do: "load", name: byId("preset").value });
byId("save").onclick = () => {
  takenName = null;
  askForName("", "");
};
byId("done").onclick = () => setLearning(false);
byId("saving").onclose = ({ target }) => {
  const name = byId("save-name").value.trim();
  if (target.returnValue) send({ do: "save", name, replace: name === takenName });
};
byId("listen").onclick = ({ target }) => {
  target.setAttribute("aria-pressed", (isListening = !isListening));
  listener.start();
  send({ do: "listen", on: isListening });
};
connect();
setInterval(showBanner, RETRY_MS);
