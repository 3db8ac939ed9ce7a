// Plays the demo's outputs in the browser.
const RATE_HZ = 48000, LEAD_S = 0.12, MOST_LEAD_S = 0.5;

export class Listener {
  #context;
  #due = 0;

  start() {
    this.#context ??= new AudioContext({ sampleRate: RATE_HZ });
    this.#context.resume();
  }

  // `output` counts from 1. 0 is the sum of all, less 3 dB.
  play(bytes, output) {
    const words = new Int16Array(bytes), outputs = words[0], frames = (words.length - 1) / outputs;
    const context = this.#context, now = context.currentTime;
    if (this.#due > now + MOST_LEAD_S || !frames) return;
    if (this.#due < now) this.#due = Math.ceil((now + LEAD_S) * RATE_HZ) / RATE_HZ;
    const buffer = context.createBuffer(1, frames, RATE_HZ), samples = buffer.getChannelData(0);
    for (let i = 0; i < frames * outputs; i++) {
      const gain = output ? Number(i % outputs === output - 1) : Math.SQRT1_2;
      samples[Math.floor(i / outputs)] += (gain * words[i + 1]) / 32768;
    }
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.start(this.#due);
    this.#due += buffer.duration;
  }
}
