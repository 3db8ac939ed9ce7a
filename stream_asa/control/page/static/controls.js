// Widgets that show a target's value and change it.
import { make, setText } from "./dom.js";

const ECHO_MS = 250; // for so long after a move, the hand is ahead of the state
const LEAP = 6;

export class Controls {
  #shows = new WeakMap();

  constructor(send) {
    this.change = (target, value) => send({ do: "change", target, value });
  }

  toggle(target, text, attributes = {}) {
    const button = make("button", { "data-target": target, ...attributes }, text);
    button.onclick = () => this.change(target, button.ariaPressed !== "true");
    this.#shows.set(button, (value) => button.setAttribute("aria-pressed", Boolean(value)));
    return button;
  }

  // `onRelease` is for a setting that rebuilds the chain.
  slider(target, label, { low, high, step, home, describe, onRelease, ceiling = Infinity, toValue = (v) => v }) {
    const input = make("input", { type: "range", min: low, max: high, step, "data-target": target, "aria-label": label });
    const output = make("output", { "aria-hidden": true });
    let movedAt = -Infinity, isHeld = false, latest, shown, timer;
    const write = (value) => {
      setText(output, describe(value));
      input.setAttribute("aria-valuetext", describe(value));
    };
    const show = (value) => {
      latest = value;
      clearTimeout(timer);
      if (isHeld || performance.now() - movedAt < ECHO_MS) {
        timer = setTimeout(() => show(latest), ECHO_MS);
      } else {
        input.value = shown = value ?? low;
        write(value);
      }
    };
    const send = () => this.change(target, toValue(input.valueAsNumber));
    input.oninput = () => {
      // A stray tap on the track must not throw a fader into its boost.
      if (isHeld && input.valueAsNumber > Math.max(ceiling, shown + LEAP)) input.value = Math.max(ceiling, shown);
      shown = input.valueAsNumber;
      movedAt = performance.now();
      write(toValue(input.valueAsNumber));
      show(latest);
      if (!onRelease) send();
    };
    if (onRelease) input.onchange = send;
    input.onpointerdown = () => (isHeld = true);
    input.onpointerup = input.onpointercancel = input.onblur = () => (isHeld = false);
    input.onkeydown = (event) => {
      if (event.key !== "End" || ceiling > high) return;
      event.preventDefault();
      this.change(target, ceiling);
    };
    output.ondblclick = () => this.change(target, home);
    this.#shows.set(input, show);
    return [input, output];
  }

  number(target, label, low, high) {
    const input = make("input", { type: "number", min: low, max: high, "data-target": target, "aria-label": label });
    input.onchange = () => this.change(target, input.value);
    this.#shows.set(input, (value) => input === document.activeElement || (input.value = value));
    return input;
  }

  choice(target, label, choices) {
    const options = choices.map((choice) => make("option", {}, String(choice)));
    const select = make("select", { "data-target": target, "aria-label": label }, ...options);
    select.onchange = () => this.change(target, choices[select.selectedIndex]);
    this.#shows.set(select, (value) => (select.selectedIndex = choices.indexOf(value)));
    return select;
  }

  show(values, mapped, learning) {
    for (const node of document.querySelectorAll("[data-target]")) {
      const target = node.dataset.target;
      this.#shows.get(node)(values[target]);
      node.toggleAttribute("data-mapped", target in mapped);
      node.classList.toggle("waiting", target === learning);
      node.title = [node.dataset.help, mapped[target]].filter(Boolean).join(" · ");
    }
  }
}
