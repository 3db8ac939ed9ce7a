// The firing of the oscillator network's two layers.
import { byId, unpack } from "./dom.js";
import { scroll } from "./scene.js";

const HISTORY = 140;
const GROUP_COLOURS = [[230, 159, 0, 255], [0, 158, 115, 255]], DARK = [0, 0, 0, 255];

export function showFiring(firing) {
  byId("network").hidden = !firing;
  if (!firing) return;
  const cells = unpack(firing.cells), channels = firing.groups.length, bins = cells.length / channels;
  const sheet = byId("sheet"), binder = byId("binder");
  if (sheet.width !== bins) {
    Object.assign(sheet, { width: bins, height: channels });
    Object.assign(binder, { width: HISTORY, height: channels });
  }
  const map = new ImageData(bins, channels), column = new ImageData(1, channels);
  cells.forEach((cell, index) => {
    const level = cell & 127, pixel = (channels - 1 - Math.floor(index / bins)) * bins + (index % bins);
    map.data.set(cell > 127 ? [220, 210, 90, 255] : [0.6 * level, 0.66 * level, 0.75 * level, 255], 4 * pixel);
  });
  firing.groups.forEach((group, channel) => column.data.set(GROUP_COLOURS[group] ?? DARK, 4 * (channels - 1 - channel)));
  sheet.getContext("2d").putImageData(map, 0, 0);
  scroll(binder, column);
}
