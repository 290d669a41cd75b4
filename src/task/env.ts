// A task's `env`. It joins the environment of the agent's service, so its secrets are masked as Compose's are.

import { InputError } from '../lib/errors.ts';
import { ApiKeys, isApiKey } from '../secrets/api-keys.ts';
import { isSecret } from '../secrets/patterns.ts';
import type { Settings } from '../settings/settings.ts';

/** The variables, with those that have no value taken from this process's. */
export function resolveEnv({ env = {} }: Settings): Record<string, string> {
  const inShell = new ApiKeys().childEnvironment();
  const filled = Object.entries(env).map(([name, given]) => {
    if (given && /PATH$/.test(name) && new RegExp(`\\$\\{?${name}\\b`).test(given))
      throw new InputError(
        `In "env", "$" means nothing, so ${name} would lose its folders. Add to it with ENV in the Dockerfile, or in "setup": echo 'export ${name}=…:$${name}' >> ~/.profile`,
      );
    const value = given ?? inShell[name];
    if (value !== undefined) return [name, value];
    throw new InputError(
      `"env" takes ${name} from your shell, where it is not set. Set it, or give it a value ("" for an empty one).`,
    );
  });
  return Object.fromEntries(filled);
}

/** Flags as they may be stored. A secret loses its value, so a replay or a resume takes it from the shell. */
export function withoutSecrets<Flags extends Pick<Settings, 'env'>>(flags: Flags): Flags {
  if (!flags.env) return flags;
  const apiKeys = new ApiKeys();
  const kept = Object.entries(flags.env).map(([name, value]) => [
    name,
    value && (isSecret(name, value) || isApiKey(name, value) || apiKeys.foundIn(value)) ? null : value,
  ]);
  return { ...flags, env: Object.fromEntries(kept) };
}
