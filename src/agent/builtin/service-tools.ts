// What the task's `serviceTools` lets the agent do to the app. The host does it, so the sandbox gains no way to the engine.

import { z } from 'zod';
import { SystemError } from '../../lib/errors.ts';
import { plural } from '../../lib/text.ts';
import type { ServiceLog } from '../../runtime/sandbox.ts';
import type { RunContext } from '../agent.ts';
import { BoundedOutput } from '../shell/output.ts';
import { OUTPUT_BYTES } from '../shell/shell.ts';
import { appServices } from './prompt.ts';
import { failure, storedOutput, type Tool, tool } from './tools.ts';

const DEFAULT_LINES = 100;

function endOf({ content, cut, failure }: ServiceLog, count: number): string {
  const lines = content.length > 0 ? content.toString().replace(/\n$/, '').split('\n') : [];
  const earlier = lines.length - count;
  const gap =
    earlier > 0 ? `[${cut ? 'over ' : ''}${plural(earlier, 'earlier line')}]` : '[the start of the log is cut]';
  return [
    ...(earlier > 0 || cut ? [gap] : []),
    ...(lines.length > 0 ? lines.slice(-count) : ['[the service has printed nothing]']),
    ...(failure ? [`[the service ${failure}]`] : []),
  ].join('\n');
}

function logsTool({ sandbox }: RunContext, service: z.ZodType<string>): Tool {
  return tool(
    {
      name: 'service_logs',
      description: `Show the end of what a service has printed: ${DEFAULT_LINES} lines, unless you ask for more.`,
      readOnly: true,
    },
    { service, lines: z.int().positive().optional() },
    async ({ service, lines = DEFAULT_LINES }, { blobs }) => {
      const logs = await sandbox.services.logs(service);
      if (logs.length === 0) return failure(`The service "${service}" has no container.`);
      const texts = logs.map((log, at) => (logs.length > 1 ? `--- replica ${at + 1}\n` : '') + endOf(log, lines));
      const output = new BoundedOutput(OUTPUT_BYTES);
      output.add(Buffer.from(`${texts.join('\n')}\n`));
      return { ...storedOutput(output.result(), blobs), isError: false };
    },
  );
}

function restartTool({ sandbox, signal }: RunContext, service: z.ZodType<string>): Tool {
  const { restart } = sandbox.services;
  if (!restart) throw new SystemError('This runtime cannot restart a service. Take "restart" out of "serviceTools".');
  return tool(
    {
      name: 'restart_service',
      description:
        'Stop a service and start it again, and wait for its health check if it has one. Its files stay, and its image is not built again.',
      readOnly: false,
    },
    { service },
    async ({ service }, { commandSeconds }) => {
      const problem = await restart(service, commandSeconds, signal);
      return problem ? failure(problem) : `Restarted ${service}.`;
    },
  );
}

export function serviceTools(context: RunContext): Tool[] {
  const [allowed, names] = [context.task.serviceTools ?? [], appServices(context.environment)];
  if (names.length === 0) return [];
  const service = z.enum(names, `name one of these services: ${names.join(', ')}`);
  return [
    ...(allowed.includes('logs') ? [logsTool(context, service)] : []),
    ...(allowed.includes('restart') ? [restartTool(context, service)] : []),
  ];
}
