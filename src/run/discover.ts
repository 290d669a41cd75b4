import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readied } from '../catalog/catalog.ts';
import { TestHistory } from '../catalog/history.ts';
import { readText } from '../document.ts';
import { InputError } from '../errors.ts';
import { realPath, writeNew } from '../paths.ts';
import { merge } from '../task/settings.ts';
import { briefOf, folderDefaults } from '../task/task.ts';
import type { Run } from '../transcript/run.ts';
import { Store } from '../transcript/store.ts';
import { cast, requireScriptsUsed } from './casting.ts';
import { openContext } from './context.ts';
import { planTask } from './plan.ts';
import { conduct } from './run.ts';
import { sealTask } from './sealed-project.ts';
import type { RunOptions } from './tasks.ts';

const EXPLORE =
  'Explore this app, and propose a test for each thing that a user can do and that no listed test covers. Try each one before you propose it.';
const FROM_REQUIREMENTS =
  'Propose a test for each of these requirements that no listed test covers. Look at the app first, so that the tests use its words.';

/** Has the agent explore the app, and writes the tests that it proposes, disabled, to the catalog's proposed/ folder. */
export async function discover(
  path: string,
  requirements: string | undefined,
  options: RunOptions,
): Promise<{ run: Run; files: string[] }> {
  const folder = realPath(resolve(path));
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new InputError(`${path} is not a folder. Name the folder of your tests, and create it if need be.`);
  const { settings: flags = {}, scripts = [], unseal = [] } = options;
  requireScriptsUsed(scripts);
  const settings = {
    ...merge(folderDefaults(folder), flags),
    browser: true,
    verify: undefined,
    command: undefined,
    agent: undefined,
  };
  const brief = { ...briefOf('discover', EXPLORE, settings), authoring: true };
  const task = readied(
    { file: join(folder, 'discover'), brief, settings, flags },
    new TestHistory(new Store(options.store)),
    false,
  );
  if (requirements) task.brief.goal = `${FROM_REQUIREMENTS}\n\n${readText(requirements, 'requirements file')}`;
  const casting = cast(scripts, brief.limits, options)(0);
  const project = await sealTask(task, unseal);
  const context = await openContext(options);
  const run = await conduct(
    await planTask(task, project, context, { hidden: scripts.map((file) => resolve(file)) }),
    casting,
    context,
  );
  const proposals = run.evidence.filter(({ kind }) => kind === 'proposal');
  return {
    run,
    files: proposals.map(({ name, blob }) => writeNew(join(folder, 'proposed'), name, run.blobs.read(blob))),
  };
}
