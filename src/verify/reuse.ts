import { canonical, isRecord } from '../lib/json.ts';
import type { Run } from '../transcript/run.ts';

/** Playwright's server gives no code for these. */
const UNSCRIPTED = /^browser_(handle_dialog|tabs)$/;

const isCheck = ({ tool }: { tool: string }): boolean => tool.startsWith('browser_verify');

/** Why the saved test of an agent's pass would not test what the agent tested, if it would not. */
export function whyNotReusable({ steps, verdicts }: Pick<Run, 'steps' | 'verdicts'>): string | undefined {
  const [last, before] = verdicts.filter(({ by, test }) => by === 'agent' && !test).reverse();
  const checks = steps.filter((step) => isCheck(step) && step.parentStep === null && step.n > (before?.afterStep ?? 0));
  const passed = checks.filter(({ result }) => result?.isError === false);
  if (!passed.some(({ n }) => last?.evidence?.includes(n)))
    return 'the verdict cites no check that the script could repeat';
  const open = checks.find(
    ({ n, input }) => !passed.some((later) => later.n >= n && canonical(later.input) === canonical(input)),
  );
  if (open) return `the check at step ${open.n} failed, and the script would leave it out`;
  const outside = steps.find(
    ({ tool, input }) =>
      tool.includes('__') ||
      tool === 'ask_human' ||
      tool === 'restart_service' ||
      (UNSCRIPTED.test(tool) && !(isRecord(input) && input.action === 'list')),
  );
  return outside && `a script cannot repeat step ${outside.n} (${outside.tool})`;
}
