// An experiment's summary and page, as it grows. Every run ends with a patch of its own, as a live model's runs do.

import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { memberOf, writeExperiment } from '../src/store/experiment.ts';
import { newId, Store } from '../src/store/store.ts';
import { readRun } from '../src/transcript/run.ts';
import { BELLJAR, interleaved, measure, ROUNDS, type Row, SCRATCH, time } from './measure.ts';
import { type MadeStep, testLog, transcriptOf } from './transcripts.ts';

const [FEW, MANY, STEPS] = [50, 500, 30];

/** How the runs come to differ, halfway through. */
const KINDS: Record<string, (run: number) => MadeStep> = {
  'each with an edit of its own': (run) => ({
    command: `echo 'const limit = ${run};' > limit.js`,
    output: '',
    file: `const limit = ${run};\n`,
  }),
  'each with another result of the same command': (run) => ({
    command: 'npm run generate',
    output: `${run} rows`,
    file: `const limit = ${run};\n`,
  }),
};

async function experimentOf(size: number, parting: (run: number) => MadeStep): Promise<string[]> {
  const store = new Store(mkdtempSync(join(SCRATCH, 'store')));
  const id = `exp-${newId()}`;
  const runs = [];
  for (let slot = 0; slot < size; slot++) {
    const stepAt = (n: number): MadeStep =>
      n === STEPS / 2 ? parting(slot) : { command: `npm test -- case${n}`, output: testLog(n, 20, slot % 3) };
    const own = { id: newId(), experiment: { id, slot } };
    runs.push(memberOf(await readRun(await transcriptOf(STEPS, stepAt, store.runFolder(own.id), own)), slot));
  }
  const design = { tasks: ['task.md'], flags: {}, models: [], scripts: [], repeat: size };
  writeExperiment(store.experimentFile(id), { format: 1, id, time: new Date().toISOString(), design, arms: [], runs });
  return [id, '--store', store.folder];
}

export async function* experiments(): AsyncGenerator<Row> {
  for (const [kind, parting] of Object.entries(KINDS)) {
    const [ofFew, ofMany] = [await experimentOf(FEW, parting), await experimentOf(MANY, parting)];
    for (const command of [['diff'], ['view', '-o', join(SCRATCH, 'experiment.html')]]) {
      const timed = async (args: string[]): Promise<number> =>
        (await measure([BELLJAR, ...command, ...args], SCRATCH, command[0] === 'diff' ? [1] : [0])).ms;
      const { few, many } = await interleaved(
        async () => ({ few: await timed(ofFew), many: await timed(ofMany) }),
        Math.min(ROUNDS, 3),
      );
      yield {
        work: `an experiment's \`${command[0]}\`, ${FEW} runs to ${MANY}, ${kind}`,
        measured: `${time(few)} to ${time(many)}: ${(many / few).toFixed(1)} times as long`,
        target: '11 times as long',
        met: many <= 11 * few,
      };
    }
  }
}
