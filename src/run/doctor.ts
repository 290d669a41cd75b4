import process from 'node:process';
import { modelSettings } from '../agent/builtin.ts';
import { directClient } from '../agent/model.ts';
import { compose } from '../compose/cli.ts';
import { DEFAULT_AGENT_IMAGE } from '../compose/seal.ts';
import { explained } from '../errors.ts';
import { type Api, type ApiOptions, chooseApi, isPublicApi, liveUpstream } from '../gateway/upstreams/live.ts';
import { openRuntime, type RuntimeOptions } from '../runtime/runtimes.ts';
import type { Runtime } from '../runtime/sandbox.ts';
import { DEFAULT_MODEL } from '../task/settings.ts';
import { loadTask } from '../task/task.ts';
import { completeCalls } from '../transcript/messages.ts';
import { sealTask } from './sealed-project.ts';

export interface Check {
  name: string;
  /** With a warning, some runs still work. */
  state: 'ok' | 'warning' | 'broken';
  detail: string;
}

async function check(
  name: string,
  onFailure: Check['state'],
  look: () => Promise<string | Omit<Check, 'name'>>,
): Promise<Check> {
  try {
    const found = await look();
    return typeof found === 'string' ? { name, state: 'ok', detail: found } : { name, ...found };
  } catch (error) {
    return { name, state: onFailure, detail: explained(error).message };
  }
}

async function images(
  runtime: Runtime | undefined,
  taskFile: string | undefined,
): Promise<string | Omit<Check, 'name'>> {
  if (!runtime) return { state: 'warning', detail: 'Not checked, as there is no engine.' };
  const task = taskFile ? await sealTask(loadTask(taskFile), []) : undefined;
  const model = task?.sealed.compose ?? { services: { agent: { image: DEFAULT_AGENT_IMAGE } } };
  const missing = await runtime.missingImages(model, task?.project.folder ?? process.cwd());
  if (missing.length === 0) return `All that ${taskFile ? 'the task' : 'a plain task'} needs are at hand.`;
  const own = missing.join().includes(DEFAULT_AGENT_IMAGE) ? `, or sandbox/build-image for ${DEFAULT_AGENT_IMAGE}` : '';
  return {
    state: 'warning',
    detail: `Not at hand: ${missing.join(', ')}. The first run fetches what it needs; with no registry, use a bundle, "docker load"${own}.`,
  };
}

const PROBE_SECONDS = 120;

/** Asks a server of the user's own for one tool call, streaming, as a run would. */
async function modelServer(api: Api, model: string): Promise<string | Omit<Check, 'name'>> {
  const ask = directClient(liveUpstream(api, PROBE_SECONDS), new AbortController().signal, 0);
  const { reply } = await ask({
    ...modelSettings(model, 1024),
    tools: [{ name: 'ping', description: 'Show that tools work.', input_schema: { type: 'object', properties: {} } }],
    messages: [{ role: 'user', content: 'Call the tool ping.' }],
  });
  const answers = `${model} answers at ${new URL(api.baseUrl).origin}`;
  return completeCalls(reply).length > 0
    ? `${answers}, and calls tools.`
    : { state: 'warning', detail: `${answers}, but did not call a tool. Use a model and a chat template that can.` };
}

/** Checks what a run needs. It sends nothing to the public API. */
export async function examine(
  taskFile: string | undefined,
  options: ApiOptions & RuntimeOptions & { model?: string },
): Promise<Check[]> {
  let runtime: Runtime | undefined;
  const model = (): string =>
    options.model ?? (taskFile ? loadTask(taskFile).settings.model : undefined) ?? DEFAULT_MODEL;
  return [
    await check('engine', 'broken', async () => {
      runtime = await openRuntime(options);
      return `${runtime.name}, ${runtime.platform}`;
    }),
    await check('compose', 'broken', async () => `version ${(await compose(['version', '--short'])).stdout.trim()}`),
    await check('images', 'broken', () => images(runtime, taskFile)),
    await check('key', 'warning', async () => {
      const { baseUrl, credentials } = chooseApi(options);
      return `${Object.keys(credentials).length > 0 ? 'A key is set (not tried)' : 'No key is set'} for ${new URL(baseUrl).origin}.`;
    }),
    ...(isPublicApi(options) ? [] : [await check('model', 'broken', () => modelServer(chooseApi(options), model()))]),
  ];
}
