import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { containerOptions } from '../compose/agent.ts';
import { ComposeConfig } from '../compose/config.ts';
import { readEnvFile, valuesOf } from '../compose/env-file.ts';
import { maskSecrets, maskVariables, unmaskSecrets, variableName } from '../compose/mask.ts';
import { requireSealed } from '../compose/rejections.ts';
import { seal } from '../compose/seal.ts';
import { InputError, SystemError } from '../lib/errors.ts';
import { sha256 } from '../lib/hash.ts';
import { mapStrings } from '../lib/json.ts';
import { withinCpus } from '../run/benchmark/cpus.ts';
import { planDownloads } from '../run/downloads.ts';
import type { Plan } from '../run/plan.ts';
import { PlanFiles, singleFile } from '../run/plan-files.ts';
import type { Session } from '../run/session.ts';
import { platformFor } from '../runtime/images.ts';
import { fitOf } from '../runtime/runtimes.ts';
import { ApiKeys, apiKeysAmong, apiKeysIn, isApiKeyName, PLACEHOLDER_KEY } from '../secrets/api-keys.ts';
import { fingerprint, fingerprintKeyId } from '../secrets/fingerprint.ts';
import { MASK } from '../secrets/patterns.ts';
import type { Copy, Environment } from '../transcript/environment.ts';
import type { Run } from '../transcript/run.ts';
import { readTree } from '../transcript/tree.ts';

type Variables = Record<string, string | undefined>;

/** A recording may come from anyone, so its configuration is sealed again, as a project that holds no file of this machine. */
function reseal(
  config: ComposeConfig,
  { task, environment: { agent, copies } }: Run['header'],
  { unseal, store }: Session,
): Pick<Plan, 'compose'> & Pick<Environment, 'unsealed'> {
  const nowhere = join(store.folder, 'no project');
  const host = { folder: nowhere, root: nowhere, inspect: (real: string) => ({ real, kind: 'missing' as const }) };
  // A lone "$" would have Compose fill in one of this machine's variables.
  const literal = mapStrings(config, (text) => text.replace(/\$\$?/g, '$$$$'));
  for (const service of Object.values(literal.services)) delete service.build;
  const sealed = seal(literal, { host, agent, ...containerOptions(task), unseal, recorded: true });
  requireSealed(sealed);
  const stray = copies.find(({ volume }) => volume && !sealed.compose.volumes?.[volume]);
  if (stray)
    throw new InputError(`The recording copies files to the volume "${stray.volume}", which none of its services has.`);
  return sealed;
}

export async function findImages(
  recorded: Environment['images'],
  { services }: ComposeConfig,
  { runtime }: Session,
): Promise<{ images: Environment['images']; missing: string[] }> {
  const images: Environment['images'] = {};
  const missing: string[] = [];
  for (const [service, { name, id, content }] of Object.entries(recorded)) {
    const found = await runtime.findImage({ name, id, content }, platformFor(services[service]));
    if (found) images[service] = found;
    else
      missing.push(
        `the image ${name} (${id.slice(7, 19)}) of "${service}": pull it, or bring it with "docker load", a bundle or "belljar push"`,
      );
  }
  return { images, missing };
}

/** A recording may name a provider's key among its secrets. Nobody is asked for that, as it never enters a sandbox. */
function placeholdersFor({ compose, copies }: Environment): Variables {
  const masked = [...JSON.stringify(compose).matchAll(MASK)].map(([, , name = '']) => name);
  const copied = copies.map(({ secret = '' }) => variableName(secret).toUpperCase());
  return Object.fromEntries([...masked, ...copied].filter(isApiKeyName).map((name) => [name, PLACEHOLDER_KEY]));
}

export function secretOf({ secret = '' }: Copy, variables: Variables, apiKeys: ApiKeys): Buffer | undefined {
  const name = variableName(secret).toUpperCase();
  const [value, file] = [variables[name], variables[`${name}_FILE`]];
  if (value !== undefined && (value !== PLACEHOLDER_KEY || file === undefined)) return Buffer.from(value);
  if (file === undefined) return undefined;
  const content = readFileSync(file, 'latin1');
  return Buffer.from(apiKeys.with(apiKeysAmong([[name, content]])).hide(content), 'latin1');
}

/** What a run's folder lacks, where it was found elsewhere. */
export interface AtHand {
  /** By their fingerprints. */
  secrets: Map<string, Buffer>;
  /** The content of a file in a mount that is not recorded, as it holds secrets. */
  withheld(copy: Copy, path: string): Buffer | undefined;
}

/** The variables of the shell and of the file for --secrets, with no API key among them. */
export function givenVariables(secretsFile?: string): { variables: Variables; apiKeys: ApiKeys } {
  const inShell = new ApiKeys().childEnvironment();
  const inFile = secretsFile ? valuesOf(readEnvFile(secretsFile, 'file of secrets', inShell)) : {};
  const apiKeys = new ApiKeys().with(apiKeysIn(inFile));
  return { variables: apiKeys.hideIn({ ...inShell, ...inFile }), apiKeys };
}

/** A plan made from a run's folder alone. Secrets that are not `atHand` come from the environment, or from `secretsFile`. */
export async function planFromRecording(
  run: Run,
  session: Session,
  secretsFile?: string,
  atHand?: AtHand,
): Promise<Plan> {
  const { runtime, store, progress, signal } = session;
  const { environment, task, model } = run.header;
  const { apiKeys, variables: given } = givenVariables(secretsFile);
  const variables = { ...placeholdersFor(environment), ...given };
  const secretNamed = (name: string, print: string): string | undefined =>
    atHand?.secrets.get(print)?.toString() ?? variables[name];
  const recordedConfig = ComposeConfig.safeParse(environment.compose).data;
  if (!recordedConfig)
    throw new InputError(
      `${run.file} holds no Compose model that can be started. Only belljar's own runs can be replayed.`,
    );

  const fingerprintKey = store.open();
  const unmasked = unmaskSecrets(
    task.benchmark ? await withinCpus(recordedConfig, session) : recordedConfig,
    secretNamed,
  );
  const files = new PlanFiles();
  files.takeWorkspace(environment.workspace, run.blobs);
  for (const { tree } of Object.values(environment.held ?? {})) files.take(tree, run.blobs);
  const ofTask = unmaskSecrets(environment.variables ?? {}, secretNamed, String);
  unmasked.missing.push(...ofTask.missing);
  const copies = environment.copies.map((copy): Copy => {
    if (copy.tree) {
      const tree = readTree(copy.tree, run.blobs);
      for (const { path, digest, omitted } of tree.files) {
        const content = omitted && atHand?.withheld(copy, path);
        if (content) files.withheld.set(digest, content);
      }
      files.copies.push({ ...copy, files: files.take(copy.tree, run.blobs, tree) });
      return copy;
    }
    const secret = atHand?.secrets.get(copy.hmac ?? '') ?? secretOf(copy, variables, apiKeys);
    if (!secret) unmasked.missing.push(variableName(copy.secret ?? '').toUpperCase());
    const digest = sha256(`secret ${copy.service} ${copy.target}`);
    files.withheld.set(digest, secret ?? Buffer.alloc(0));
    files.copies.push({ ...copy, files: singleFile({ mode: 'file', size: 0, digest, omitted: true }) });
    return { ...copy, hmac: fingerprint(fingerprintKey, secret ?? '') };
  });

  const { compose, unsealed } = reseal(unmasked.config, run.header, session);
  const { serviceTools } = run.header.task;
  requireSealed(await fitOf({ ...environment, compose, unsealed, serviceTools }, undefined, session.where, store));
  const { images, missing } = await findImages(environment.images, compose, session);
  const secrets = [...new Set(unmasked.missing)].map(
    (name) => `the secret ${name}: set that variable, or put it in the file for --secrets`,
  );
  if (missing.length + secrets.length > 0) {
    const message = [
      'To start this run as it was recorded, belljar needs:',
      ...[...missing, ...secrets].map((line) => `  ${line}`),
    ].join('\n');
    throw missing.length > 0 ? new SystemError(message) : new InputError(message);
  }
  await runtime.prepareImages(
    { services: {} },
    { folder: store.base, offline: session.where.offline, signal, say: (message) => progress.say(message) },
  );
  const downloads = await planDownloads(task, session, run);
  return {
    task,
    downloads,
    origin: { file: '', flags: {} },
    environment: {
      ...environment,
      platform: runtime.platform,
      images,
      compose: maskSecrets(unmasked.config, fingerprintKey),
      copies,
      unsealed,
      variables: maskVariables(ofTask.config, fingerprintKey),
      allowedApi: session.allowApi,
      downloads: downloads?.policy,
      secretsKey: fingerprintKeyId(fingerprintKey),
    },
    model: model.id,
    api: model.api ?? 'anthropic',
    pinModel: false,
    compose,
    variables: ofTask.config,
    files,
  };
}
