import process from 'node:process';
import { oneLine } from '../../lib/text.ts';
import type { Run } from '../../transcript/run.ts';
import { command } from '../command.ts';
import { EXIT, print } from '../terminal.ts';

export const importCommand = command(
  'import <files..>',
  "Store other tools' transcripts as runs",
  (cli) =>
    cli
      .positional('files', {
        type: 'string',
        array: true,
        demandOption: true,
        describe: "Another tool's log, such as Claude Code's or Codex's, ATIF, or a job or trial of Harbor",
      })
      .example('$0 import logs/run.eval', 'A run for each sample')
      .example('$0 import jobs/nightly', 'A job of Harbor, as an experiment'),
  async (flags) => {
    const { Store } = await import('../../store/store.ts');
    const { readRun } = await import('../../transcript/run.ts');
    const { importAll } = await import('../../store/import.ts');
    const { runJson } = await import('../../report/run-json.ts');
    const { runSummary } = await import('../../report/summary.ts');
    const { suiteText } = await import('../../report/experiments/suite.ts');
    const say = (message: string): void => void process.stderr.write(`${oneLine(message, 1000)}\n`);
    for (const file of flags.files) {
      for await (const { experiment, transcripts } of importAll(file, new Store(flags.store), say)) {
        const runs: Run[] = [];
        for (const transcript of transcripts) runs.push(await readRun(transcript));
        if (experiment && !flags.json)
          print(
            flags,
            Object,
            (style) => `${suiteText(runs, [], style)}\n\nStored as an experiment. See: belljar diff ${experiment}\n`,
          );
        else
          for (const run of runs)
            print(
              flags,
              () => ({ ...runJson(run), problems: run.header.imported?.problems }),
              (style) => runSummary(run, style),
            );
      }
    }
    return EXIT.yes;
  },
);
