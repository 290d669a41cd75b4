import process from 'node:process';
import { InputError } from '../../lib/errors.ts';
import { Outcome } from '../../transcript/events.ts';
import { command, count, list, text } from '../command.ts';
import { REMOVAL_FLAGS } from '../flags.ts';

const SECONDS = { s: 1, min: 60, h: 3600, d: 86_400, w: 604_800 };

/** A bare "m" is refused: whoever means months by it would lose every run. */
function milliseconds(age: string): number {
  const [, amount, unit] = age.match(/^(\d{1,6})(s|min|h|d|w)$/) ?? [];
  if (unit) return Number(amount) * SECONDS[unit as keyof typeof SECONDS] * 1000;
  throw new InputError(`--older-than takes a whole number with s, min, h, d or w, such as 30d, not "${age}".`);
}

export const prune = command(
  'prune',
  'Remove runs by age, count or outcome',
  (cli) =>
    cli
      .options({
        'older-than': { ...text('Only runs older than this, such as 12h, 30d or 2w'), coerce: milliseconds },
        keep: count('keep', 'Keep this many of the newest runs; with --outcome, of those', 0),
        outcome: { ...list('Only runs with this outcome; repeat for any of several'), choices: Outcome.options },
        ...REMOVAL_FLAGS,
      })
      .example('$0 prune --older-than 30d --keep 20', 'Old runs, but never the newest 20')
      .example('$0 prune --outcome error --outcome interrupted', 'Runs that did not finish')
      .example('$0 prune', 'No run: only stored files that no run uses'),
  async (flags) => {
    const { Store } = await import('../../store/store.ts');
    const { pruningOf } = await import('../../store/removal.ts');
    const { remove } = await import('../removing.ts');
    const { olderThan, keep, outcome: outcomes } = flags;
    const criteria = { before: olderThan === undefined ? undefined : Date.now() - olderThan, keep, outcomes };
    if (olderThan === undefined && keep === undefined && !outcomes)
      process.stderr.write('note: no run is chosen without --older-than, --keep or --outcome\n');
    return remove(new Store(flags.store), flags, (inventory) => pruningOf(inventory, criteria));
  },
);
