import { valueAt } from '../lib/json.ts';
import { readChunks } from '../transcript/lines.ts';
import type { Problem } from '../transcript/run.ts';
import { recordOf } from './fields.ts';
import type { ImportedRun } from './imported-run.ts';
import { IMPORTERS, TEXT_IMPORTERS } from './importers/index.ts';
import { databaseError } from './importers/opencode.ts';
import { conversationAt, readConversation } from './importers/openhands/folder.ts';
import { type Parsed, readJson, readWhole, readZip } from './source.ts';
import { idleError, unreadableError } from './unknown.ts';

const INSPECT_ENTRIES = /^(header|_journal\/start|samples\/.*)\.json$/;

/** The start of a file's text. */
export async function startOf(file: string): Promise<string> {
  for await (const chunk of readChunks(file)) return chunk;
  return '';
}

async function readSource(file: string, start: string): Promise<Parsed> {
  if (start.startsWith('SQLite format 3\0')) throw databaseError(file);
  return start.startsWith('PK\x03\x04') ? await readZip(file, INSPECT_ENTRIES) : await readJson(file);
}

/** Where Claude Code, pi and Qwen Code, Codex, Copilot CLI, opencode and mini-swe-agent name the folder that they work in. */
const WORKDIRS = ['cwd', 'payload.cwd', 'data.context.cwd', 'info.directory', 'info.config.environment.cwd'];

const workdirIn = ({ values }: Parsed): string | undefined =>
  values
    .slice(0, 50)
    .flatMap(({ value }) => WORKDIRS.map((path) => valueAt(value, path.split('.'))))
    .find((each): each is string => typeof each === 'string' && each.startsWith('/'));

/** The runs of a log, and the problems of the file that holds them. */
async function readAny(file: string): Promise<{ format: string; runs: ImportedRun[]; problems: Problem[] }> {
  const conversation = conversationAt(file);
  const start = conversation ? '' : await startOf(file);
  const ofText = /^\s*([[{]|PK)/.test(start) ? undefined : TEXT_IMPORTERS.find(({ recognises }) => recognises(start));
  if (ofText) {
    const runs = await ofText.read(await readWhole(file), file);
    if (runs.length === 0) throw idleError(file, ofText.title);
    return { format: ofText.name, runs, problems: [] };
  }
  const source = conversation ? await readConversation(conversation) : await readSource(file, start);
  const importer = IMPORTERS.find(({ recognises }) => source.values.some(({ value }) => recognises(recordOf(value))));
  if (!importer) throw unreadableError(source, start);
  const runs = await importer.read(source);
  if (runs.length === 0)
    throw source.problems.length > 0 ? unreadableError(source, start) : idleError(file, importer.title);
  const workdir = workdirIn(source);
  for (const run of runs) run.workdir = workdir;
  return { format: importer.name, runs, problems: source.problems };
}

/** The runs of another tool's log, each with all that could not be read of it. */
export async function readLog(file: string): Promise<{ format: string; runs: ImportedRun[] }> {
  const { format, runs, problems } = await readAny(file);
  for (const run of runs) {
    for (const problem of problems) run.problems.push(problem);
    if (run.isEmpty && run.problems.length === 0)
      run.problems.push({ line: 0, problem: 'it holds no message and no call' });
    run.problems.sort((a, b) => a.line - b.line);
  }
  return { format, runs };
}
