import { command, count, RUN, text } from '../command.ts';
import { EXPERIMENT_FLAGS, SEAL_FLAGS, SOURCE_FLAGS } from '../flags.ts';
import { flagsOf } from '../task-flags.ts';

export const fork = command(
  'fork <run>',
  'Replay a run up to a step, then go live',
  (cli) =>
    cli
      .positional('run', RUN)
      .options({
        at: { ...count('at', 'The first step to take anew. One past the last continues the run'), demandOption: true },
        message: text('Tell the model this first'),
        force: { type: 'boolean', describe: 'Go on even if the steps before differ from the recording' },
        ...EXPERIMENT_FLAGS,
        ...SOURCE_FLAGS,
        ...flagsOf(['limits', 'prices', 'approve']),
        ...SEAL_FLAGS,
      })
      .example('$0 fork latest --at 7 --repeat 10', 'How often does step 7 go that way?')
      .example('$0 fork latest --at 7 --message "Look at the logs"', 'Give a hint'),
  async (flags) => {
    const { Store } = await import('../../store/store.ts');
    const { forkRun } = await import('../../experiment/start.ts');
    const { reportRunning } = await import('../running.ts');
    const { at, message, force, recorded } = flags;
    const point = { run: new Store(flags.store).find(flags.run), at, message, force, recorded };
    return reportRunning(flags, (request) => forkRun(point, request));
  },
);
