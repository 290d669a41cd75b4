import { command, count, RUNS, text } from '../command.ts';
import {
  COMPARE_FLAGS,
  DOWNLOAD_FLAGS,
  EXPERIMENT_FLAGS,
  OFFLINE_FLAG,
  RUNTIME_FLAGS,
  SANDBOX_FLAGS,
  SOURCE_FLAGS,
  SUITE_FLAGS,
} from '../flags.ts';

const GATE = 'As a gate in CI:';

export const replay = command(
  'replay <runs..>',
  'Execute runs again, and compare',
  (cli) =>
    cli
      .positional('runs', { ...RUNS, describe: "A run, an experiment, a folder of runs, or another tool's log" })
      .options({
        ...SOURCE_FLAGS,
        task: text("The task whose sandbox to use. Another tool's log needs one"),
        workdir: text("The folder in which a log's agent worked. Default: guessed from its calls"),
        controls: count('controls', 'Replay at most this often more, to tell chance from change. Default: 3', 0),
        ...COMPARE_FLAGS,
        jobs: { ...EXPERIMENT_FLAGS.jobs, group: GATE },
        update: { type: 'boolean', describe: 'Make each replay that differs the baseline for later ones', group: GATE },
        junit: { ...SUITE_FLAGS.junit, group: GATE },
        summary: { ...SUITE_FLAGS.summary, group: GATE },
        ...OFFLINE_FLAG,
        ...RUNTIME_FLAGS,
        ...SANDBOX_FLAGS,
        ...DOWNLOAD_FLAGS,
      })
      .example('$0 replay latest', 'Did the environment change?')
      .example('$0 replay latest --ignored', 'Also list what was taken for chance')
      .example('$0 replay ./from-a-colleague --secrets .env', "Replay a run's folder, without its project")
      .example('$0 replay recordings/ --junit replays.xml', 'Do they all still go the same way?')
      .example('$0 replay run.traj.json --task task.md', "Reproduce another tool's trajectory"),
  async (flags) => (await import('../replaying.ts')).replay(flags),
);
