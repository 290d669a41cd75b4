// Work on transcripts alone. They are written by belljar's own writer, with the header of a real run.

import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Run, readRun } from '../src/transcript/run.ts';
import { treeBlobs } from '../src/transcript/tree.ts';
import { TranscriptWriter } from '../src/transcript/writer.ts';
import { against, atMost, BELLJAR, interleaved, measure, memory, type Row, SCRATCH, time } from './measure.ts';

export interface MadeStep {
  command: string;
  output: string;
  /** The content of a file that it adds. */
  file?: string;
}

/** Each step has its request, response, call and result, as in a real run. */
export async function transcriptOf(
  steps: number,
  stepAt: (n: number) => MadeStep,
  folder = mkdtempSync(join(SCRATCH, 'run')),
  own?: Pick<Run['header'], 'id' | 'experiment'>,
): Promise<string> {
  const { header, blobs, sandbox } = await readRun('test/fixtures/format-1/transcript.jsonl');
  using writer = new TranscriptWriter(folder);
  for (const { tree } of [header.environment.workspace, ...header.environment.copies])
    for (const digest of tree ? treeBlobs(tree, blobs) : []) writer.blobs.put(blobs.read(digest));
  writer.copy({ ...header, ...own });
  if (own && sandbox)
    writer.write('sandbox', {
      runtime: sandbox.runtime,
      isolation: sandbox.isolation,
      names: [randomBytes(6).toString('hex'), `10.${randomBytes(3).join('.')}`],
    });
  let append = [{ role: 'user', content: [{ type: 'text' }] }];
  for (let step = 1; step <= steps; step++) {
    const { command, output, file } = stepAt(step);
    const content = [{ type: 'tool_use', id: `c${step}`, name: 'bash', input: { command } }];
    writer.write('request', {
      request: step,
      thread: 0,
      parent: step - 1 || null,
      keep: Math.max(0, 2 * step - 3),
      append,
      cache: [],
      params: {},
      headers: {},
    });
    writer.write('response', {
      request: step,
      status: 200,
      ms: 1,
      usd: 0,
      reply: { content, usage: { input_tokens: step } },
    });
    writer.write('call', {
      step,
      thread: 0,
      turn: step,
      callId: `c${step}`,
      parentStep: null,
      mode: 'executed',
      tool: 'bash',
      input: { command },
    });
    writer.write('result', { step, output, exitCode: 0, isError: false, ms: step % 90 });
    if (file) {
      const after = { mode: 'file', size: file.length, digest: writer.blobs.put(file) } as const;
      const changes = [{ path: `${step}.js`, change: 'added', before: null, after } as const];
      writer.write('files', { from: step, to: step, changes });
    }
    const answer = { type: 'tool_result', tool_use_id: `c${step}`, content: output };
    append = [
      { role: 'assistant', content },
      { role: 'user', content: [answer] },
    ];
  }
  writer.end({
    outcome: 'unverified',
    verdictBy: null,
    totals: { steps, inputTokens: 0, outputTokens: 0, usd: 0, ms: 0 },
  });
  return writer.file;
}

export const testLog = (n: number, lines: number, seconds = 1): string =>
  Array.from(
    { length: lines },
    (_, line) => `ok ${line} - case ${n} adds an item to the basket (${seconds}.${line}s)\n`,
  ).join('');

const tenThousand = (command: string, seconds: number): Promise<string> =>
  transcriptOf(10_000, (n) => ({ command: command.replace('N', String(n)), output: testLog(n, 5, seconds) }));

async function executableOf(code: string): Promise<string> {
  const outfile = join(mkdtempSync(join(SCRATCH, 'exe')), 'program');
  writeFileSync(`${outfile}.js`, code);
  await Bun.build({ entrypoints: [`${outfile}.js`], compile: { outfile } });
  return outfile;
}

export async function* start(): AsyncGenerator<Row> {
  const empty = await executableOf('');
  const { ours, theirs } = await interleaved(
    async () => ({ ours: (await measure([BELLJAR, '--help'])).ms, theirs: (await measure([empty])).ms }),
    40,
  );
  yield atMost(2, '`--help`, against an empty executable', ours, theirs);
}

export async function* diffs(): AsyncGenerator<Row> {
  const parser = await executableOf(
    "for (const file of process.argv.slice(2)) require('node:fs').readFileSync(file, 'utf8').trim().split('\\n').map((line) => JSON.parse(line));",
  );
  const first = await tenThousand('npm test -- caseN', 1);
  const [alike, other] = [await tenThousand('npm test -- caseN', 2), await tenThousand('grep -r wordN src', 2)];
  const race = (command: string, second: string, statuses = [0]): Promise<Record<'ours' | 'theirs', number>> =>
    interleaved(async () => ({
      ours: (await measure([BELLJAR, command, first, second], SCRATCH, statuses)).ms,
      theirs: (await measure([parser, first, second])).ms,
    }));
  for (const [name, second] of Object.entries({ 'alike but for durations': alike, 'wholly different': other })) {
    const { ours, theirs } = await race('diff', second, [0, 1]);
    yield atMost(4, `\`diff\` of two 10,000-step runs, ${name}, against parsing both`, ours, theirs);
  }
  const { ours, theirs } = await race('integrity', alike);
  yield { work: '… checking both, with no comparison', measured: against(ours, theirs), target: '' };
}

export async function* large(): AsyncGenerator<Row> {
  const of = (steps: number): Promise<string> =>
    transcriptOf(steps, (n) => ({ command: `npm test -- case${n}`, output: testLog(n, 500) }));
  const [quarter, whole] = [await of(4400), await of(17_600)];
  for (const command of ['audit', 'integrity']) {
    const [small, big] = [await measure([BELLJAR, command, quarter]), await measure([BELLJAR, command, whole])];
    yield {
      work: `\`${command}\` of a ${(statSync(whole).size / 1e9).toFixed(1)} GB transcript`,
      measured: `${time(big.ms)}, ${(big.ms / small.ms).toFixed(1)} times a quarter of it; ${memory(big.mb)}`,
      target: 'linear; 300 MB',
      met: big.ms < 5 * small.ms && big.mb < 300,
    };
  }
  for (const file of [quarter, whole]) rmSync(file);
}
