import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ownLabel } from '../../src/lib/process-owner.ts';
import { writeExperiment } from '../../src/store/experiment.ts';
import { newId, Store } from '../../src/store/store.ts';
import { folder } from './files.ts';
import { writeRun } from './transcript.ts';

const relabelled = (change) => JSON.stringify({ ...JSON.parse(ownLabel()), ...change });
export const OWNERS = {
  alive: ownLabel(),
  dead: relabelled({ started: '1' }),
  unseen: relabelled({ host: 'far.test' }),
};

/** A store with runs that were written, not executed. */
export function writtenStore(root = folder()) {
  const store = new Store(join(root, '.belljar'));
  store.open();
  const run = ({ id = newId(), header, controlOf, ...options } = {}) => {
    const at = controlOf ? store.controlFolder(controlOf, id) : store.runFolder(id);
    writeRun(['true'], { ...options, at, header: { id, ...header } });
    return id;
  };
  const child = (id, relation, options) => run({ ...options, header: { parent: { id, relation } } });
  const experiment = (outcomes, { fork, owner } = {}) => {
    const id = `exp-${newId()}`;
    const members = outcomes.map((outcome, slot) => run({ outcome, header: { experiment: { id, slot } } }));
    const design = { tasks: [], fork, flags: {}, models: [], scripts: [], repeat: 2 };
    const runs = members.map((member, slot) => ({ id: member, slot, outcome: outcomes[slot] }));
    writeExperiment(store.experimentFile(id), { format: 1, id, time: '', design, arms: [], owner, runs });
    return [id, ...members];
  };
  const mark = (id, owner) => {
    mkdirSync(join(store.folder, 'running'), { recursive: true });
    writeFileSync(join(store.folder, 'running', id), OWNERS[owner]);
  };
  return { root, store, run, child, experiment, mark };
}
