import { InputError } from '../../lib/errors.ts';
import { command, RUNS } from '../command.ts';
import { REMOVAL_FLAGS } from '../flags.ts';

export const rm = command(
  'rm <runs..>',
  'Remove runs or experiments',
  (cli) =>
    cli
      .positional('runs', { ...RUNS, describe: 'The id of a run or an experiment, "latest", or a folder in the store' })
      .options({
        ...REMOVAL_FLAGS,
        force: { type: 'boolean', describe: 'Also what other runs need. Never a run under way' },
      })
      .example('$0 rm latest', 'Ask, then remove the newest run')
      .example('$0 rm exp-20261225 --yes', 'An experiment, with all its runs'),
  async (flags) => {
    const { Store } = await import('../../store/store.ts');
    const { idToRemove } = await import('../../store/removable.ts');
    const { removalOf } = await import('../../store/removal.ts');
    const { sparedList } = await import('../../report/removal.ts');
    const { remove } = await import('../removing.ts');
    const store = new Store(flags.store);
    const ids = flags.runs.map((name) => idToRemove(name, store));
    return remove(store, flags, (inventory) => {
      const removal = removalOf(inventory, ids, flags.force);
      if (removal.spared.length === 0) return removal;
      const inUse = removalOf(inventory, ids, true).spared;
      throw new InputError(
        inUse.length > 0
          ? `Nothing was removed:\n${sparedList(inUse)}\nWait for that to end, or stop it first.`
          : `Nothing was removed:\n${sparedList(removal.spared)}\nName the runs or experiments that need it too, or use --force.`,
      );
    });
  },
);
