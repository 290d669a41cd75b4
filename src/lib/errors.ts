/** A failure whose message is written for the user: what happened, where, and what to do next. */
export abstract class BelljarError extends Error {
  abstract readonly exitStatus: 2 | 3;
}

/** Bad usage or input: the user has something to mend. */
export class InputError extends BelljarError {
  readonly exitStatus = 2;
}

/** Docker, the model API or the disk failed. */
export class SystemError extends BelljarError {
  readonly exitStatus = 3;
}

/** For a `catch` after which bad input only means that there is nothing. */
export function unlessBadInput(error: unknown): undefined {
  if (!(error instanceof InputError)) throw error;
}

const DENIALS: Record<string, (path: string) => string> = {
  EROFS: (path) => `${path} is on a read-only file system`,
  EACCES: (path) => `You have no permission for ${path}`,
  EPERM: (path) => `The system does not permit a change to ${path}`,
};

/** A file system's refusal, in plain words. */
function denialIn(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const { code = '', path, dest, syscall = '' } = error as NodeJS.ErrnoException & { dest?: string };
  const isOfFile = path && Object.hasOwn(DENIALS, code) && !/spawn|connect/.test(syscall);
  return isOfFile ? DENIALS[code]?.(dest ?? path) : undefined;
}

export function messageOf(error: unknown): string {
  return denialIn(error) ?? (error instanceof Error ? error.message : String(error));
}

/** For --debug: where an error arose, and each of its causes. */
export function stackOf(error: unknown): string {
  const stacks = new Set<string>();
  for (let each = error; each instanceof Error && !stacks.has(each.stack ?? ''); each = each.cause)
    stacks.add(each.stack ?? '');
  return [...stacks].join('\ncaused by: ');
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined;
}

/** By the system's code or, from a program that passes on only text, by the system's words. */
export function isDiskFull(error: unknown): boolean {
  if (/ENOSPC|EDQUOT|no space left|disk is full/i.test(`${codeOf(error)} ${messageOf(error)}`)) return true;
  return error instanceof Error && error.cause !== undefined && isDiskFull(error.cause);
}

/** Any failure, as one that can be shown to the user. */
export function explained(error: unknown): BelljarError {
  if (error instanceof BelljarError) return error;
  if (denialIn(error))
    return new SystemError(
      `${messageOf(error)}.\nGet access to it, or use another place. --store DIR names another folder for runs.`,
      { cause: error },
    );
  const advice = isDiskFull(error)
    ? 'The disk is full: free some space, then run again.'
    : 'Run again with --debug to see where it happened.';
  return new SystemError(`${messageOf(error).trim()}\n${advice}`, { cause: error });
}
