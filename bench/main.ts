// Prints the table of docs/performance.md. Arguments pick parts of it.

import { rmSync } from 'node:fs';
import { cpus } from 'node:os';
import process from 'node:process';
import { bundle, kubernetes } from './carrying.ts';
import { experiments } from './experiments.ts';
import { SCRATCH } from './measure.ts';
import { peers } from './peers.ts';
import { controls, downloads } from './replays.ts';
import { gateway, repeats, runs } from './runs.ts';
import { inputs, kills, pods, replays, sandboxes } from './scale.ts';
import { steps } from './steps.ts';
import { diffs, large, start } from './transcripts.ts';
import { viewer } from './viewer.ts';

const USUAL = {
  peers,
  runs,
  steps,
  controls,
  downloads,
  gateway,
  repeats,
  start,
  experiments,
  diffs,
  large,
  viewer,
  bundle,
  kubernetes,
};
/** The others load a small machine to its limit, so they run only when they are named. */
const PARTS = { ...USUAL, sandboxes, kills, inputs, replays, pods };
const wanted = process.argv.slice(2);

try {
  if (wanted.some((name) => !(name in PARTS))) throw new Error(`The parts are: ${Object.keys(PARTS).join(', ')}.`);
  console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Bun ${Bun.version}\n`);
  console.log('| work | measured | target | met |\n| --- | --- | --- | --- |');
  for (const [name, part] of Object.entries(PARTS)) {
    if (!(wanted.length > 0 ? wanted.includes(name) : name in USUAL)) continue;
    for await (const { work, measured, target, met } of part())
      console.log(`| ${work} | ${measured} | ${target} | ${met === undefined ? '' : met ? 'yes' : 'no'} |`);
  }
} finally {
  rmSync(SCRATCH, { recursive: true, force: true });
}
