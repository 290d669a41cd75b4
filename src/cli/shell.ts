// What a person gets in an opened sandbox: a terminal or a command, and the app's ports.

import process from 'node:process';
import { InputError } from '../lib/errors.ts';
import { inert, oneLine } from '../lib/text.ts';
import { planShell, type ShellTarget } from '../replay/shell-target.ts';
import { visit } from '../replay/visit.ts';
import { styleFor } from '../report/style.ts';
import { openings } from '../report/summary.ts';
import type { SessionOptions } from '../run/session.ts';
import { LOOPBACK, type Published, publish } from '../runtime/publish.ts';
import { attach, hasTerminal } from './attach.ts';

interface ShellRequest extends ShellTarget {
  /** What follows "--". */
  words: string[];
  publish?: boolean;
}

const tell = (text: string): void => void process.stderr.write(`${text}\n`);

function publishedText(ports: Published[]): string {
  const lines = ports.map(
    ({ service, port, hostPort }) =>
      `  ${oneLine(service)}  http://${LOOPBACK}:${hostPort}${hostPort === port ? '' : `  (port ${port} is not free here)`}`,
  );
  const opening =
    "NOT SEALED, because of --publish: the app's pages run in your browser, outside the seal, and can reach what it can.";
  return [styleFor(process.stderr).red(opening), ...lines].join('\n');
}

/** Returns the exit status of the command, or of the shell. */
export async function openShell(request: ShellRequest, options: SessionOptions): Promise<number> {
  const { words } = request;
  const onlyPublishes = words.length === 0 && !hasTerminal();
  if (onlyPublishes && !request.publish)
    throw new InputError(
      `There is no terminal. Give a command after "--", as in: belljar shell ${request.target} -- ls`,
    );
  const { plan, moment, session } = await planShell(request, options);
  const { environment } = plan;
  if (request.publish && environment.ports.length === 0)
    throw new InputError('No service has "ports", so --publish has nothing to open. Add them in the Compose file.');

  return visit(plan, moment, session, async (place) => {
    const { sandbox, setupFailure } = place;
    // A command's status would say nothing of a sandbox that is half set up, unless that is the recorded state.
    if (setupFailure && words.length > 0 && moment?.original.setup?.passed !== false) throw setupFailure;
    if (setupFailure) tell(inert(setupFailure.message));
    for (const opening of openings({ header: { environment }, sandbox: sandbox.description }))
      tell(styleFor(process.stderr).red(opening));

    using published = request.publish ? await publish(sandbox.helper, environment.ports) : undefined;
    if (published) tell(publishedText(published.ports));
    if (onlyPublishes) {
      tell('Ctrl-C ends it.');
      return await new Promise<never>(() => {});
    }
    if (words.length === 0)
      session.progress.say('This is the sandbox. "exit" removes it, with all that you change in it.');
    return await attach(place, words, session.signal);
  });
}
