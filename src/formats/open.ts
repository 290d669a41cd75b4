import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { InputError } from '../errors.ts';
import type { Event, EventOf } from '../transcript/events.ts';
import { readChunks } from '../transcript/lines.ts';
import { foldRun, type Run, readRun } from '../transcript/run.ts';
import { newId, type Store } from '../transcript/store.ts';
import { TranscriptWriter } from '../transcript/writer.ts';
import { atifV1 } from './atif-v1.ts';
import { atifV2 } from './atif-v2.ts';
import { claudeCode } from './claude-code.ts';
import { EMPTY_TREE, eventsOf, type Format, recordOf } from './foreign.ts';
import { inspect } from './inspect.ts';
import { readJson, readZip } from './source.ts';
import { sweAgent } from './swe-agent.ts';
import { refusalOf } from './unknown.ts';

const FORMATS: Format[] = [atifV1, atifV2, inspect, sweAgent, claudeCode];
const INSPECT_ENTRIES = /^(header|_journal\/start|samples\/.*)\.json$/;

/** The first bytes of a file's content, a character for each. */
export async function startOf(file: string): Promise<string> {
  for await (const chunk of readChunks(file)) return chunk.toString('latin1');
  return '';
}

export const isOurs = async (name: string): Promise<boolean> =>
  existsSync(name) && /^\s*\{"type": ?"\w+", ?"seq": ?\d+, ?"time"/m.test(await startOf(name));

type Events = [EventOf<'run'>, ...Event[]];

/** `FILE#2` is the second run of a file that holds several. */
async function readForeign(name: string): Promise<Events[]> {
  const [, file = name, chosen] = (existsSync(name) ? undefined : name.match(/^(.*)#(\d+)$/s)) ?? [];
  const start = await startOf(file);
  const source = start.startsWith('PK\x03\x04') ? await readZip(file, INSPECT_ENTRIES) : await readJson(file);
  const format = FORMATS.find(({ recognises }) => source.values.some(({ value }) => recognises(recordOf(value))));
  if (!format) throw refusalOf(source, start);
  const runs = (await format.read(source)).map((run, at, all) => {
    for (const problem of source.problems) run.problems.push(problem);
    if (run.isEmpty && run.problems.length === 0)
      run.problems.push({ line: 0, problem: 'it holds no message and no call' });
    run.problems.sort((a, b) => a.line - b.line);
    return eventsOf(run, format.name, file, basename(file) + (all.length > 1 ? `#${at + 1}` : ''));
  });
  if (chosen === undefined) return runs;
  const run = runs[Number(chosen) - 1];
  if (!run) throw new InputError(`${file} holds ${runs.length} runs, so there is no #${chosen}.`);
  return [run];
}

/** The runs in a transcript, ours or another tool's. The format is known by the content. */
export async function openRuns(name: string): Promise<Run[]> {
  if (await isOurs(name)) return [await readRun(name)];
  return (await readForeign(name)).map(([header, ...events]) => foldRun(name, header, events));
}

export async function openRun(name: string): Promise<Run> {
  const [run, ...others] = await openRuns(name);
  if (run && others.length === 0) return run;
  throw new InputError(`${name} holds ${others.length + 1} runs. Name one of them, as ${name}#1.`);
}

/** Stores the runs of another tool's transcript, and returns their transcripts. */
export async function importRuns(name: string, store: Store): Promise<string[]> {
  if (await isOurs(name))
    throw new InputError(
      `${name} is belljar's own transcript. To add it to this store, copy its folder to ${store.runFolder('')}.`,
    );
  const runs = await readForeign(name);
  store.open();
  return runs.map((events) => {
    const id = newId();
    using writer = new TranscriptWriter(store.runFolder(id), store.pool);
    writer.blobs.put(EMPTY_TREE);
    for (const event of events) writer.copy(event.type === 'run' ? { ...event, id } : event);
    return writer.file;
  });
}
