// What one more step costs: in a small workspace and a large one, early in a run and late.

import { connect } from '../src/runtime/docker/engine.ts';
import { executor } from '../src/runtime/docker/streams.ts';
import { against, atMost, interleaved, measure, memory, type Row, time } from './measure.ts';
import { commands, run, STEPS, scriptOf, twoServices } from './work.ts';

const LONG = 1000;
const LOG = 'ok - adds an item to the basket\n'.repeat(64);

/** Each also prints 2 KB. */
const wordy = (files: number): string =>
  twoServices(files, {
    'tests/log.txt': LOG,
    ...Object.fromEntries(
      [STEPS, LONG].map((count) => [`${count}.yml`, scriptOf(commands(count).map((line) => `${line} log.txt`))]),
    ),
  });

/** What no harness can go below for a step: its command, in a shell that is already there. */
async function bareStep(folder: string): Promise<number> {
  await measure(['docker', 'compose', 'up', '-d'], folder);
  const { docker } = await connect();
  const id = (await measure(['docker', 'compose', 'ps', '-q', 'agent'], folder)).stdout.trim();
  let answered = (): void => {};
  const shell = await executor(docker.getContainer(id)).exec(['bash'], { onOutput: () => answered() });
  const ask = (command: string): Promise<void> =>
    new Promise((resolve) => {
      answered = resolve;
      shell.write(`${command}\n`);
    });
  await ask('echo');
  const began = performance.now();
  for (const command of commands(STEPS)) await ask(command);
  const ms = (performance.now() - began) / STEPS;
  await measure(['docker', 'compose', 'down'], folder);
  return ms;
}

async function* againstCommand(): AsyncGenerator<Row> {
  const folder = twoServices(10);
  const { step, command, model, shell, scan } = await interleaved(async () => {
    const { stepMs, msAfter } = await run(folder, STEPS);
    return {
      step: stepMs(),
      model: msAfter('files') + msAfter('request') + msAfter('response'),
      shell: msAfter('call'),
      scan: msAfter('result'),
      command: await bareStep(folder),
    };
  });
  yield atMost(2, 'one more step, against its command alone', step, command);
  yield {
    work: '… its parts',
    measured: `the command in belljar's shell ${time(shell)}; the scan ${time(scan)}; the model's turn ${time(model)}`,
    target: '',
  };
}

export async function* steps(): AsyncGenerator<Row> {
  yield* againstCommand();
  const [few, many] = [wordy(10), wordy(10_000)];
  const { small, large, smallRun, largeRun, early, late, growth, mb } = await interleaved(async () => {
    const [ofFew, ofMany, long] = [await run(few, STEPS), await run(many, STEPS), await run(many, LONG)];
    return {
      small: ofFew.stepMs(),
      large: ofMany.stepMs(),
      smallRun: ofFew.ms,
      largeRun: ofMany.ms,
      early: long.stepMs(25, 75),
      late: long.stepMs(LONG - 50, LONG),
      growth: long.bytes / ofMany.bytes,
      mb: long.mb,
    };
  });
  yield atMost(1.3, 'one more step with 2 KB of output: 10,000 files against 10', large, small);
  yield { work: '… the whole runs of 100 such steps', measured: against(largeRun, smallRun), target: '' };
  yield atMost(1.5, 'step 1,000 of those against step 50', late, early);
  yield {
    work: '1,000 of those steps against 100',
    measured: `transcript ${growth.toFixed(1)} times larger; ${memory(mb)}`,
    target: '11 times; 250 MB',
    met: growth <= 11 && mb < 250,
  };
}
