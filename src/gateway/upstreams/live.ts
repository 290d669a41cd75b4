import process from 'node:process';
import { within } from '../../async.ts';
import { codeOf, InputError, messageOf } from '../../errors.ts';
import { Keys } from '../../key.ts';
import type { Upstream } from '../gateway.ts';
import { errorResponse } from '../wire.ts';

const PUBLIC_API = 'https://api.anthropic.com';

type Variables = Record<string, string | undefined>;

export interface Api {
  baseUrl: string;
  credentials: Record<string, string>;
}

export interface ApiOptions {
  /** Wins over ANTHROPIC_BASE_URL. */
  baseUrl?: string;
  /** Refuse the public API. */
  offline?: boolean;
}

export const LOCAL_MODEL = 'a model server of your own (--base-url URL), or a scripted model (--script FILE)';

/** The requests' paths start with /v1, which users of other APIs are used to typing. */
export const addressOf = ({ baseUrl }: ApiOptions, env: Variables = process.env): string =>
  (baseUrl || env.ANTHROPIC_BASE_URL?.trim() || PUBLIC_API).replace(/(\/v1)?\/*$/, '');

export const isPublicApi = (options: ApiOptions, env: Variables = process.env): boolean =>
  /(^|\.)anthropic\.com\.?$/.test(URL.parse(addressOf(options, env))?.hostname ?? '');

/** Nothing is wrong with what the user gave, but it names no model that can be asked. */
export class NoModel extends InputError {}

/** The API that the flags or the environment name. Only a server of the user's own may go without a key. */
export function chooseApi(options: ApiOptions, env: Variables = process.env): Api {
  const baseUrl = addressOf(options, env);
  if (options.offline && isPublicApi(options, env))
    throw new NoModel(`--offline refuses the public API. It needs ${LOCAL_MODEL}.`);
  if (!/^https?:\/\//.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw new InputError(
      `${options.baseUrl ? '--base-url' : 'ANTHROPIC_BASE_URL'} is not an http:// or https:// address. Mend it, or leave it out to use the public API.`,
    );
  }
  const [key, token] = [env.ANTHROPIC_API_KEY?.trim(), env.ANTHROPIC_AUTH_TOKEN?.trim()];
  if (/[^\x20-\x7e]/.test(key || token || ''))
    throw new InputError('The API key holds a line break or a character that no key has. Paste it again.');
  if (key) return { baseUrl, credentials: { 'x-api-key': key } };
  if (token) return { baseUrl, credentials: { authorization: `Bearer ${token}` } };
  if (baseUrl !== PUBLIC_API) return { baseUrl, credentials: {} };
  throw new NoModel(
    'There is no API key. Set ANTHROPIC_API_KEY, or try the task for free with a scripted model: --script FILE.',
  );
}

/** The body, ended when it stalls. Whole lines are passed on, so that a key which the server echoes cannot slip by in halves. */
function guarded(
  body: ReadableStream<Uint8Array>,
  keys: Keys,
  unlessStalled: <T>(work: Promise<T>) => Promise<T>,
): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  let rest = '';
  return new ReadableStream({
    async pull(controller) {
      for (;;) {
        const { done, value } = await unlessStalled(reader.read());
        const text = rest + decoder.decode(value, { stream: !done });
        const end = done || text.length > 2 ** 24 ? text.length : text.lastIndexOf('\n') + 1;
        rest = text.slice(end);
        if (end > 0) controller.enqueue(Buffer.from(keys.hide(text.slice(0, end))));
        if (done) controller.close();
        if (done || end > 0) return;
      }
    },
    cancel: () => reader.cancel().catch(() => {}),
  });
}

/** The runtime's own fetch honours HTTPS_PROXY and NODE_EXTRA_CA_CERTS. */
export function liveUpstream({ baseUrl, credentials }: Api, idleSeconds: number): Upstream {
  const keys = new Keys(Object.values(credentials).map((value) => value.replace(/^Bearer /, '')));
  const { origin } = new URL(baseUrl);
  return async ({ path, headers, body, signal }) => {
    const stalled = new AbortController();
    const unlessStalled = <T>(work: Promise<T>): Promise<T> =>
      within(idleSeconds * 1000, work, () => {
        const error = new Error(`it sent nothing for ${idleSeconds} seconds (limits.apiSeconds)`);
        setTimeout(() => stalled.abort(error));
        throw error;
      });
    try {
      const response = await unlessStalled(
        fetch(baseUrl + path, {
          method: body ? 'POST' : 'GET',
          headers: {
            'anthropic-version': '2023-06-01',
            ...headers,
            ...credentials,
            ...(body && { 'content-type': 'application/json' }),
          },
          body: body && JSON.stringify(body),
          redirect: 'manual',
          signal: AbortSignal.any([signal, stalled.signal]),
        }),
      );
      if (response.status >= 300 && response.status < 400) {
        await response.body?.cancel();
        const message = `The API at ${origin} answered with a redirect, which would take the key elsewhere. Set ANTHROPIC_BASE_URL to the final address.`;
        return errorResponse(502, message, { 'x-should-retry': 'false' });
      }
      return new Response(response.body && guarded(response.body, keys, unlessStalled), {
        status: response.status,
        headers: response.headers,
      });
    } catch (error) {
      const cause = error instanceof Error && error.cause ? error.cause : error;
      return errorResponse(
        502,
        keys.hide(`The API at ${origin} does not answer: ${messageOf(cause) || codeOf(cause)}`),
      );
    }
  };
}
