import { expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { start } from '../support/belljar.ts';
import { folder, ROOT } from '../support/files.ts';

/** What the project's linter says of a source tree that holds only these files. */
async function lint(files) {
  const own = ['biome.json', 'scripts/imports.grit', '.gitignore'].map((name) => [
    name,
    readFileSync(join(ROOT, name), 'utf8'),
  ]);
  const cwd = folder({ ...Object.fromEntries(own), 'package.json': {}, ...files });
  const { status, stderr } = await start([join(ROOT, 'node_modules/.bin/biome'), 'lint', 'src'], { cwd }).done;
  return status === 0 ? 'accepted' : stderr;
}

const typeFrom = (path) => `import type { B } from '${path}';\nexport type A = B[];\n`;

test.each([
  ['src/run/a.ts', '../transcript/b.ts', 'accepted'],
  ['src/transcript/a.ts', '../run/b.ts', 'point one way'],
  ['src/agent/builtin/a.ts', '../../verify/b.ts', 'point one way'],
  ['src/novel/a.ts', '../lib/b.ts', 'its place in the order'],
  ['src/view/a.ts', '../runtime/b.ts', 'transcripts alone'],
  ['src/run/a.ts', '../runtime/b.ts', 'accepted'],
  ['src/run/a.ts', '../runtime/docker/b.ts', 'which runtime runs'],
  ['src/gateway/a.ts', '../protocols/messages/b.ts', "an API's shapes"],
  ['src/agent/builtin/client/a.ts', '../../../protocols/messages/b.ts', 'accepted'],
])('the linter, on %s importing %s: %s', async (file, path, said) => {
  expect(await lint({ [file]: typeFrom(path) })).toContain(said);
  expect(await lint({ [file]: `export const b = () => import('${path}');\n` })).toContain(said);
});

test('the linter refuses a circle of files, even of types alone', async () => {
  const a = { 'src/run/a.ts': typeFrom('./b.ts') };
  expect(await lint({ ...a, 'src/run/b.ts': 'export type B = 1;\n' })).toBe('accepted');
  const back = "import type { A } from './a.ts';\nexport type B = { a: A };\n";
  expect(await lint({ ...a, 'src/run/b.ts': back })).toContain('noImportCycles');
});
