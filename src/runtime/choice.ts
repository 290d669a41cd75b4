import type { RUNTIMES } from '../store/experiment.ts';

/** Where containers run. */
export interface RuntimeChoice {
  runtime?: (typeof RUNTIMES)[number];
  /** Of the kubeconfig. */
  context?: string;
  namespace?: string;
  policyOnly?: boolean;
  /** Never pull or build. */
  offline?: boolean;
}

/** The choice among a command's flags. */
export function runtimeChoice({ runtime, context, namespace, policyOnly, offline }: RuntimeChoice): RuntimeChoice {
  return { runtime, context, namespace, policyOnly, offline };
}
