// The settings of the user's Docker client, which Compose follows.

import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import process from 'node:process';
import { z } from 'zod';
import { tryParse } from '../../lib/json.ts';

const Config = z.looseObject({
  currentContext: z.string().optional().catch(undefined),
  cliPluginsExtraDirs: z.array(z.string()).optional().catch(undefined),
});

export const readJson = (file: string): unknown =>
  existsSync(file) ? tryParse(readFileSync(file, 'utf8')) : undefined;

export const configFolder = (env: Record<string, string | undefined> = process.env, home = homedir()): string =>
  env.DOCKER_CONFIG || join(home, '.docker');

export const readConfig = (folder: string): z.infer<typeof Config> =>
  Config.safeParse(readJson(join(folder, 'config.json'))).data ?? {};

/** A folder for DOCKER_CONFIG that leads to the user's plugins, and holds nothing else. None where theirs names no proxy. */
export function configWithoutProxies(): ({ folder: string } & Disposable) | undefined {
  const own = configFolder();
  const file = join(own, 'config.json');
  // Docker reads keys in any case, and takes files that are not quite JSON.
  if (!existsSync(file) || !/proxies/i.test(readFileSync(file, 'utf8'))) return undefined;
  const folder = mkdtempSync(join(tmpdir(), 'belljar-client-'));
  const cliPluginsExtraDirs = [...(readConfig(own).cliPluginsExtraDirs ?? []), resolve(own, 'cli-plugins')];
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ cliPluginsExtraDirs }));
  return { folder, [Symbol.dispose]: () => rmSync(folder, { recursive: true, force: true }) };
}
