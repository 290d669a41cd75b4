// An experiment keeps the rules of the release that began it, so that its runs stay comparable.

import { withoutCapabilities } from '../compose/agent.ts';
import type { ComposeConfig } from '../compose/config.ts';
import type { Plan } from '../run/plan.ts';

interface Variant {
  plan: Plan;
  /** How it differs from a new experiment. */
  notes: string[];
}

function withBareContainer({ plan, notes }: Variant): Variant {
  const { task, environment } = plan;
  const bare = ({ services, ...rest }: ComposeConfig): ComposeConfig => ({
    ...rest,
    services: { ...services, [environment.agent]: withoutCapabilities(services[environment.agent] ?? {}) },
  });
  return {
    plan: {
      ...plan,
      task: { ...task, ordinary: undefined },
      compose: bare(plan.compose),
      environment: { ...environment, compose: bare(environment.compose as ComposeConfig) },
    },
    notes: [...notes, `the agent of "${task.name}" has no capabilities, and its image's profile is not read`],
  };
}

const withCheckGoingOn = ({ plan, notes }: Variant): Variant => ({
  plan: { ...plan, task: { ...plan.task, verifyStops: undefined } },
  notes: [
    ...notes,
    `the check of "${plan.task.name}" goes on past a line that fails. In a new experiment it stops there`,
  ],
});

/** The plan as it is, and then as earlier releases made it. */
export function underEarlierRules(plan: Plan): Variant[] {
  const today = { plan, notes: [] };
  return [today, withBareContainer(today)].flatMap((variant) => [variant, withCheckGoingOn(variant)]);
}
