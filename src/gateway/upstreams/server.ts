// Which server a live model is asked at, and with which API key.

import process from 'node:process';
import { InputError } from '../../lib/errors.ts';
import { DEFAULT_PROTOCOL } from '../../protocols/index.ts';
import type { Protocol } from '../../protocols/protocol.ts';

export interface ServerChoice {
  protocol: Protocol;
  /** Wins over the protocol's own variable. */
  baseUrl?: string;
  /** Refuse the public API. */
  offline?: boolean;
}

export interface Server {
  baseUrl: string;
  credentials: Record<string, string>;
}

export const serverChoice = ({ baseUrl, offline }: Omit<ServerChoice, 'protocol'>): ServerChoice => ({
  protocol: DEFAULT_PROTOCOL,
  baseUrl,
  offline,
});

export const LOCAL_MODEL = 'a model server of your own (--base-url URL), or a scripted model (--script FILE)';

/** Nothing is wrong with what the user gave, but it names no model that can be asked. */
export class NoModel extends InputError {}

export const addressOf = ({ protocol, baseUrl }: ServerChoice): string =>
  protocol.baseUrlOf(baseUrl || process.env[protocol.urlVariable]?.trim() || protocol.publicUrl);

export const isPublicApi = (choice: ServerChoice): boolean =>
  choice.protocol.publicHosts.test(URL.parse(addressOf(choice))?.hostname ?? '');

/** The server that the flags or the environment name. Only one of the user's own may go without an API key. */
export function findServer(choice: ServerChoice): Server {
  const { protocol } = choice;
  const baseUrl = addressOf(choice);
  if (choice.offline && isPublicApi(choice))
    throw new NoModel(`--offline refuses the public API. It needs ${LOCAL_MODEL}.`);
  if (!/^https?:\/\//.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw new InputError(
      `${choice.baseUrl ? '--base-url' : protocol.urlVariable} is not an http:// or https:// address. Mend it, or leave it out to use the public API.`,
    );
  }
  const credentials = protocol.credentialsIn(process.env);
  if (/[^\x20-\x7e]/.test(Object.values(credentials).join()))
    throw new InputError('The API key holds a line break or a character that no key has. Paste it again.');
  if (Object.keys(credentials).length > 0 || baseUrl !== protocol.publicUrl) return { baseUrl, credentials };
  throw new NoModel(
    `There is no API key. Set ${protocol.apiKeyVariables[0]}, or try the task for free with a scripted model: --script FILE.`,
  );
}
