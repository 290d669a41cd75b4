// Writes dist/npm: the command line and the library as JavaScript, with types. npm runs this to pack, and to install from git.

import { rmSync } from 'node:fs';
import { $ } from 'bun';
import { sandboxFiles } from '../src/lib/embedded.ts';
import { buildViewer, embedding } from './bundling.ts';

rmSync('dist/npm', { recursive: true, force: true });
await buildViewer();

// Node cannot run the helper's TypeScript.
const helper = await Bun.build({ entrypoints: ['sandbox/helper/main.ts'], target: 'node', external: ['bun:ffi'] });
const recipes = Object.entries(sandboxFiles()).filter(([path]) => !path.startsWith('helper/'));
const sandbox = { ...Object.fromEntries(recipes), 'helper/main.mjs': (await helper.outputs[0]?.text()) ?? '' };

await Bun.build({
  entrypoints: ['src/cli/main.ts', 'src/index.ts'],
  outdir: 'dist/npm',
  plugins: [embedding(false, sandbox)],
  target: 'node',
  packages: 'external',
  splitting: true,
});
await $`node_modules/.bin/tsc --ignoreConfig src/index.ts --declaration --emitDeclarationOnly --noCheck --allowImportingTsExtensions --module preserve --target esnext --outDir dist/npm/types`;
