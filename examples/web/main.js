// Runs the simulation a few steps for each frame, and shows its figures.

import init, { Demo } from "./usm_web.js";

/** Frames take fewer steps while they are slower than this, in milliseconds. */
const FRAME_TIME = 50;
/** With more steps to a frame, the eye could not follow the atoms. */
const MAX_STEPS = 8;
/** The figures change this often, in milliseconds. */
const FIGURE_TIME = 500;

const message = document.querySelector("#message");
const main = document.querySelector("main");

/** @param {Record<string, string>} texts By the id of their element. */
function show(texts) {
  for (const [id, text] of Object.entries(texts)) document.getElementById(id).textContent = text;
}

async function run() {
  if (!(await navigator.gpu?.requestAdapter())) {
    message.textContent =
      "This browser has no WebGPU, so the simulation cannot run. Try a recent Chrome or Edge, with hardware " +
      "acceleration turned on, and open the page over HTTPS or from this computer.";
    return;
  }
  await init();
  const demo = await Demo.start(document.querySelector("canvas"));
  message.hidden = true;
  main.hidden = false;

  // The demo takes one call at a time, so a click only asks for a drop.
  let wantsDrop = false;
  document.querySelector("button").onclick = () => (wantsDrop = true);
  let [steps, stepsSinceShown, shownAt] = [1, 0, performance.now()];
  for (;;) {
    await new Promise(requestAnimationFrame);
    if (wantsDrop) {
      wantsDrop = false;
      await demo.add_atoms();
    }
    const start = performance.now();
    const figures = await demo.advance(steps);
    const now = performance.now();
    stepsSinceShown += steps;
    steps = now - start > FRAME_TIME ? Math.max(steps - 1, 1) : Math.min(steps + 1, MAX_STEPS);
    if (now - shownAt > FIGURE_TIME) {
      show({
        atoms: String(figures.atoms),
        temperature: figures.temperature.toFixed(3),
        "pair-energy": figures.pair_energy.toFixed(3),
        "total-energy": figures.total_energy.toFixed(4),
        speed: ((1000 * stepsSinceShown) / (now - shownAt)).toFixed(0),
      });
      [stepsSinceShown, shownAt] = [0, now];
    }
    figures.free();
  }
}

run().catch((error) => {
  message.textContent = `The simulation has stopped: ${error.message}`;
  message.hidden = false;
});
