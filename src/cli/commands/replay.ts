import process from 'node:process';
import { command, RUN } from '../command.ts';
import { COMPARE_FLAGS, OFFLINE_FLAG, RUNTIME_FLAGS, SANDBOX_FLAGS, SOURCE_FLAGS } from '../flags.ts';
import { EXIT, EXIT_BY_OUTCOME, interruption } from '../terminal.ts';

export const replay = command(
  'replay <run>',
  'Execute a run again, and compare',
  (cli) =>
    cli
      .positional('run', RUN)
      .options({ ...SOURCE_FLAGS, ...COMPARE_FLAGS, ...OFFLINE_FLAG, ...RUNTIME_FLAGS, ...SANDBOX_FLAGS })
      .example('$0 replay latest', 'Did the environment change?')
      .example('$0 replay ./from-a-colleague --secrets .env', "Replay a run's folder, without its project"),
  async (flags) => {
    const { Store } = await import('../../transcript/store.ts');
    const { openContext } = await import('../../run/context.ts');
    const { brokeDown, readOriginal, replay } = await import('../../run/replay.ts');
    const { TerminalProgress } = await import('../../report/progress.ts');
    const { printComparison } = await import('../comparison.ts');
    const original = await readOriginal(new Store(flags.store).find(flags.run));
    const progress = new TerminalProgress(process.stderr);
    const comparison = await replay(original, await openContext({ ...flags, progress, signal: interruption() }), flags);
    const { header, file, outcome, reason = '' } = comparison.b;
    printComparison(comparison, flags, { id: header.id, transcript: file });
    if (outcome === 'error' || outcome === 'interrupted') progress.fail(reason);
    if (brokeDown(comparison)) return EXIT_BY_OUTCOME[outcome];
    return comparison.same ? EXIT.yes : EXIT.no;
  },
);
