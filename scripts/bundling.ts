// What the executable and the npm package have in common.

import { rmSync } from 'node:fs';
import process from 'node:process';
import type { BunPlugin } from 'bun';
import { GRAMMARS } from '../src/audit/code/parsers.ts';
import { sandboxFiles, viewerFiles } from '../src/lib/embedded.ts';
import { treeSitterFile } from '../src/lib/tree-sitter-files.ts';

/** dockerode loads these for SSH and BuildKit sessions, which belljar never uses. One of them is a native add-on. */
const UNUSED = /^(ssh2|cpu-features|@grpc\/.*|protobufjs)$/;

export async function buildViewer(): Promise<void> {
  const entrypoints = ['viewer/main.tsx', 'viewer/style.css'];
  await Bun.build({ entrypoints, outdir: 'dist/viewer', minify: true, format: 'iife' });
}

/** Replaces src/lib/embedded.ts with a module that holds its values. */
export function embedding(isExecutable: boolean, sandbox = sandboxFiles()): BunPlugin {
  const help = Bun.spawnSync([process.execPath, 'src/cli/main.ts', '--help']);
  if (!help.success) throw new Error(String(help.stderr));
  const values = { isExecutable, builtHelp: String(help.stdout), sandboxFiles: sandbox, viewerFiles: viewerFiles() };
  const contents = Object.entries(values).map(
    ([name, value]) => `export const ${name} = () => (${JSON.stringify(value)});`,
  );
  return {
    name: 'embedding',
    setup(build) {
      build.onLoad({ filter: /src[\\/]lib[\\/]embedded\.ts$/ }, () => ({
        loader: 'js',
        contents: contents.join('\n'),
      }));
      build.onResolve({ filter: UNUSED }, ({ path }) => ({ path, namespace: 'unused' }));
      build.onLoad({ filter: /./, namespace: 'unused' }, () => ({ loader: 'js', contents: 'module.exports = {};' }));
    },
  };
}

/** yargs measures text with a package that takes longer to load than all the rest of a start. Bun has the same built in. */
const nativeWidth: BunPlugin = {
  name: 'native-width',
  setup(build) {
    build.onLoad({ filter: /node_modules[\\/]string-width[\\/]/ }, () => ({
      loader: 'js',
      contents: 'export default Bun.stringWidth;',
    }));
  },
};

/** Bun lacks nothing that src/lib/node-20.ts adds. */
const noPolyfills: BunPlugin = {
  name: 'no-polyfills',
  setup(build) {
    build.onLoad({ filter: /src[\\/]lib[\\/]node-20\.ts$/ }, () => ({ loader: 'js', contents: '' }));
  },
};

/** Replaces src/lib/tree-sitter-files.ts with a module that names files inside the executable, which are read only on demand. */
const embeddedTreeSitter: BunPlugin = {
  name: 'embedded-tree-sitter',
  setup(build) {
    const names = ['tree-sitter.js', 'tree-sitter.wasm', ...GRAMMARS.map((grammar) => `tree-sitter-${grammar}.wasm`)];
    const contents = [
      ...names.map(
        (name, at) => `import file${at} from ${JSON.stringify(treeSitterFile(name))} with { type: 'file' };`,
      ),
      `const files = { ${names.map((name, at) => `'${name}': file${at}`).join(', ')} };`,
      'export const treeSitterFile = (name) => files[name];',
    ].join('\n');
    build.onLoad({ filter: /src[\\/]lib[\\/]tree-sitter-files\.ts$/ }, () => ({ loader: 'js', contents }));
  },
};

/** One executable that needs neither Bun nor Node. `foreign` is Bun's runtime for another platform. */
export async function compile(
  outfile: string,
  foreign?: Pick<Bun.CompileBuildOptions, 'target' | 'executablePath'>,
): Promise<void> {
  const { outputs } = await Bun.build({
    entrypoints: ['src/cli/main.ts'],
    plugins: [embedding(true), embeddedTreeSitter, nativeWidth, noPolyfills],
    format: 'esm',
    // Bytecode is only good for the runtime that made it.
    bytecode: !foreign,
    splitting: true,
    minify: { syntax: true, whitespace: true },
    sourcemap: 'linked',
    // By default, an executable would take settings, and an API key, from files in whatever folder it runs in.
    compile: { outfile, ...foreign, autoloadDotenv: false, autoloadBunfig: false },
  });
  // The executable holds its own source maps. Bun writes a copy of each beside it.
  for (const { kind, path } of outputs) if (kind === 'sourcemap') rmSync(path);
}
