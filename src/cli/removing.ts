// What `rm` and `prune` share: list, ask, remove, report.

import process from 'node:process';
import { TestHistory } from '../browser-tests/history.ts';
import { InputError } from '../lib/errors.ts';
import { oneLine } from '../lib/text.ts';
import { amountText, freedText, removalList, sparedList } from '../report/removal.ts';
import { carryOut, requireContained } from '../store/erase.ts';
import { type Inventory, takeInventory } from '../store/inventory.ts';
import { type Removal, removalOf } from '../store/removal.ts';
import type { Store } from '../store/store.ts';
import type { CommonFlags } from './command.ts';
import { confirm, hasTerminal } from './person.ts';
import { EXIT, print } from './terminal.ts';

interface RemovalFlags extends CommonFlags {
  yes?: boolean;
  dryRun?: boolean;
  force?: boolean;
}

const idsOf = ({ runs, experiments }: Removal): string[] => [...runs.map(({ id }) => id), ...experiments];

function report(flags: RemovalFlags, removal: Removal, bytes: number): void {
  const { runs, experiments, spared } = removal;
  const isEmpty = idsOf(removal).length === 0;
  const done = flags.dryRun ? `Would remove ${amountText(removal)}` : `Removed ${amountText(removal)}`;
  const lines = [
    isEmpty ? 'No run to remove.' : `${done}:\n${removalList(removal)}`,
    spared.length > 0 && `Spared:\n${sparedList(spared)}`,
    bytes > 0 && `Freed ${freedText(bytes)}.`,
  ];
  const [removed, wouldRemove] = flags.dryRun ? [[], idsOf(removal)] : [runs.map(({ id }) => id), undefined];
  print(
    flags,
    () => ({ removed, experiments: flags.dryRun ? [] : experiments, spared, bytes, wouldRemove }),
    () => lines.filter(Boolean).join('\n'),
  );
}

export async function remove(
  store: Store,
  flags: RemovalFlags,
  choose: (inventory: Inventory) => Removal,
): Promise<number> {
  requireContained(store);
  const look = (): Promise<Inventory> => takeInventory(store, new TestHistory(store).savedTestRuns());
  const removal = choose(await look());
  const ids = idsOf(removal);
  if (!flags.dryRun && !flags.yes && ids.length > 0) {
    process.stderr.write(`${removalList(removal)}\n`);
    if (!hasTerminal()) throw new InputError('There is no terminal to confirm on, so nothing was removed. Use --yes.');
    if (!(await confirm(`Remove ${amountText(removal)} from ${oneLine(store.folder, 1000)}?`))) {
      const nothing = { removed: [], experiments: [], spared: removal.spared, bytes: 0 };
      print(
        flags,
        () => nothing,
        () => 'Nothing was removed.',
      );
      return EXIT.no;
    }
    const now = removalOf(await look(), ids, flags.force);
    if (now.spared.length > 0 || idsOf(now).some((id) => !ids.includes(id)))
      throw new InputError(
        `The store changed while the question was open, so nothing was removed. Run this again.\n${sparedList(now.spared)}`.trim(),
      );
  }
  report(flags, removal, flags.dryRun ? 0 : carryOut(removal, store));
  return EXIT.yes;
}
