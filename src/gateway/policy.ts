import { formatPath } from '../lib/json.ts';
import type { Native, Protocol } from '../protocols/protocol.ts';

export interface Policy {
  /** Features that the user allowed by name. */
  allowed: string[];
  pinnedModel?: string;
  /** The model's turns in a request are its own, unchanged. True of the built-in agent. */
  trustsHistory: boolean;
}

export interface Objection {
  field: string;
  reason: string;
}

export function objectionTo(request: Native, protocol: Protocol, policy: Policy): Objection | undefined {
  const { model } = protocol.readRequest(request);
  if (policy.pinnedModel && model !== policy.pinnedModel) {
    return {
      field: 'model',
      reason: `the task pins the model to ${policy.pinnedModel}, and this asks for ${model}`,
    };
  }
  const { comesWith } = protocol;
  const allowed = new Set(
    policy.allowed.flatMap((name) => `${name} ${Object.hasOwn(comesWith, name) ? comesWith[name] : ''}`.split(/\s+/)),
  );
  allowed.delete('');
  for (const { feature, at } of protocol.featuresUsed(request, policy.trustsHistory)) {
    if (allowed.has(feature)) continue;
    const name = feature.slice(0, 80);
    return {
      field: formatPath(at),
      reason: `"${name}" could reach or store something outside the sandbox. To allow it, run with --allow-api ${name}`,
    };
  }
  return undefined;
}
