// Writes dist/release: an executable for each platform, and SHA256SUMS. Arguments pick platforms, as linux/arm64.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import process from 'node:process';
import { $ } from 'bun';
import { sha256File } from '../src/lib/hash.ts';
import { platformOf, releaseName } from '../src/lib/platform.ts';
import { buildViewer, compile } from './bundling.ts';

/** Bun's runtimes are the npm packages @oven/NAME. */
const RUNTIMES: Record<string, Bun.Build.CompileTarget> = {
  'linux/amd64': 'bun-linux-x64',
  'linux/arm64': 'bun-linux-aarch64',
  'darwin/amd64': 'bun-darwin-x64',
  'darwin/arm64': 'bun-darwin-aarch64',
  'windows/amd64': 'bun-windows-x64',
};

async function compileFor(platform: string, outfile: string): Promise<void> {
  const target = RUNTIMES[platform];
  if (!target) throw new Error(`There is no release for ${platform}. Use one of: ${Object.keys(RUNTIMES).join(', ')}.`);
  if (platform === platformOf(process)) return compile(outfile);
  const folder = mkdtempSync(join(tmpdir(), 'belljar-release-'));
  try {
    await $`tar -xzf $(npm pack --silent @oven/${target}@${Bun.version})`.cwd(folder);
    const executablePath = join(folder, 'package/bin', platform.startsWith('windows') ? 'bun.exe' : 'bun');
    await compile(outfile, { target, executablePath });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

rmSync('dist/release', { recursive: true, force: true });
mkdirSync('dist/release', { recursive: true });
await buildViewer();
const sums: string[] = [];
for (const platform of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(RUNTIMES)) {
  const file = join('dist/release', releaseName(platform));
  await compileFor(platform, file);
  sums.push(`${await sha256File(file)}  ${releaseName(platform)}\n`);
  console.log(file);
}
writeFileSync('dist/release/SHA256SUMS', sums.join(''));
