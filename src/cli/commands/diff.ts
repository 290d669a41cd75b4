import { InputError } from '../../lib/errors.ts';
import { command, RUNS } from '../command.ts';
import { COMPARE_FLAGS } from '../flags.ts';
import { EXIT } from '../terminal.ts';

export const diff = command(
  'diff <runs..>',
  'Show where runs part; sum up experiments',
  (cli) =>
    cli
      .positional('runs', RUNS)
      .options({
        ...COMPARE_FLAGS,
        format: { ...COMPARE_FLAGS.format, choices: [...COMPARE_FLAGS.format.choices, 'csv'] },
      })
      .example('$0 diff 20261225-0930 latest --format markdown', 'Two runs, for a pull request')
      .example('$0 diff exp-20261224 exp-20261225 --format csv', 'Two experiments, task by task'),
  async (flags) => {
    const { Store } = await import('../../store/store.ts');
    const { openBatches } = await import('../../store/batches.ts');
    const { compare } = await import('../../diff/compare.ts');
    const { summarise } = await import('../../diff/experiment.ts');
    const { printComparison, printExperiment } = await import('../comparison.ts');
    const batches = await openBatches(flags.runs, new Store(flags.store));
    const [a, b, third] = batches.flatMap(({ runs }) => runs);
    const isLoose = batches.length === 1 && !batches[0]?.name;
    if (!a || (!b && isLoose))
      throw new InputError('Name two or more runs, or an experiment. "belljar ls" lists them.');
    const found = b && !third && isLoose && flags.format !== 'csv' ? compare(a, b, flags) : summarise(batches, flags);
    if ('pairs' in found) printComparison(found, flags);
    else printExperiment(found, flags);
    return found.same ? EXIT.yes : EXIT.no;
  },
);
