// `replay`, of one run or of many, on the terminal.

import { existsSync, writeFileSync } from 'node:fs';
import process from 'node:process';
import { serverChoice } from '../gateway/upstreams/server.ts';
import { inParallel } from '../lib/async.ts';
import { explained, InputError } from '../lib/errors.ts';
import { requireFolders } from '../lib/paths.ts';
import { markdownBlock } from '../lib/text.ts';
import { type GateOptions, namesMany, readReplayed, replayOne, transcriptsToReplay } from '../replay/gate.ts';
import { diffMarkdown } from '../report/comparisons/diff.ts';
import {
  type ReplayResult,
  type Replays,
  replayJson,
  replaysJunit,
  replaysMarkdown,
  replaysText,
  replayText,
} from '../report/comparisons/replays.ts';
import { briefly, TerminalProgress } from '../report/progress.ts';
import { PLAIN } from '../report/style.ts';
import { inSeries } from '../run/series.ts';
import { openSession, type SessionFlags, type SessionOptions, sessionOptions } from '../run/session.ts';
import { hasBaseline } from '../store/baseline.ts';
import { Halt } from '../transcript/ending.ts';
import type { CommonFlags } from './command.ts';
import { EXIT, EXIT_BY_OUTCOME, interruption, print } from './terminal.ts';

type Flags = CommonFlags &
  SessionFlags &
  GateOptions & { runs: string[]; jobs?: number; junit?: string; summary?: string; format?: string; ignored?: boolean };

function statusOf(result: Replays[number]): number {
  if ('error' in result) return result.error.exitStatus;
  if (result.broken) return EXIT_BY_OUTCOME[result.broken.outcome];
  return result.state === 'same' || result.state === 'updated' ? EXIT.yes : EXIT.no;
}

const markdownOf = (result: ReplayResult, listsIgnored?: boolean): string =>
  result.log ? markdownBlock(replayText(result, PLAIN, listsIgnored)) : diffMarkdown(result.comparison, listsIgnored);

async function replaySingle(
  file: string,
  flags: Flags,
  options: SessionOptions,
  terminal: TerminalProgress,
): Promise<Replays> {
  const original = await readReplayed(file, flags);
  const isGate = Boolean(flags.update || flags.junit || flags.summary || hasBaseline(original));
  const result = await replayOne(original, await openSession(options), flags, isGate);
  const { comparison, broken, state } = result;
  const { outcome, reason = '' } = broken ?? comparison.b;
  print(
    flags,
    () => replayJson(result),
    (style) =>
      flags.format === 'markdown' ? markdownOf(result, flags.ignored) : replayText(result, style, flags.ignored),
  );
  if (broken && broken.header !== comparison.b.header)
    terminal.fail('A control did not finish, so what differs may be chance.');
  if (outcome === 'error' || outcome === 'interrupted') terminal.fail(reason);
  if (result.isAsRecorded && !flags.recorded && original.header.origin.file && existsSync(original.header.origin.file))
    terminal.say(`to replay it in this project instead: --task ${original.header.origin.file}`);
  if (state === 'updated') terminal.say(`this replay is now the baseline of ${original.header.id}`);
  return [result];
}

async function replayMany(
  files: string[],
  flags: Flags,
  options: SessionOptions,
  terminal: TerminalProgress,
): Promise<Replays> {
  await using session = inSeries(await openSession(options));
  let done = 0;
  const results = await inParallel(files, flags.jobs ?? 1, async (file): Promise<Replays[number]> => {
    session.signal.throwIfAborted();
    const result = await readReplayed(file, flags)
      .then((original) => replayOne(original, session, flags, true))
      .catch((error) => {
        if (error instanceof Halt) throw error;
        return { name: session.store.nameOf(file), state: 'error', error: explained(error) } as const;
      });
    if (flags.json) await terminal.aside(() => print(flags, () => replayJson(result), String));
    terminal.say(`${++done} of ${files.length}: ${session.store.nameOf(file)} ${result.state}`);
    return result;
  });
  if (!flags.json)
    print(flags, Object, (style) =>
      flags.format === 'markdown' ? replaysMarkdown(results) : replaysText(results, style),
    );
  return results;
}

export async function replay(given: Flags): Promise<number> {
  const flags = { ...given, json: given.json || given.format === 'json', server: serverChoice(given) };
  requireFolders(flags.junit, flags.summary);
  if (flags.task !== undefined && flags.recorded)
    throw new InputError('Give --task or --recorded, not both: each says where the sandbox comes from.');
  if (flags.allowHost && flags.task === undefined)
    throw new InputError('A replay serves the downloads that its run recorded. --allow-host is for a log with --task.');
  const terminal = new TerminalProgress(process.stderr);
  const options = sessionOptions({ ...flags, progress: terminal, signal: interruption() });
  const files = await transcriptsToReplay(flags.runs, options, flags);
  const many = new TerminalProgress(process.stderr, true);
  const results = namesMany(flags.runs, options.store)
    ? await replayMany(
        files,
        flags,
        sessionOptions({ ...flags, progress: briefly(many, process.stderr), signal: options.signal }),
        many,
      )
    : await replaySingle(files[0] as string, flags, options, terminal);
  if (flags.junit) writeFileSync(flags.junit, replaysJunit(results));
  if (flags.summary) writeFileSync(flags.summary, `${replaysMarkdown(results)}\n`);
  return Math.max(...results.map(statusOf));
}
