// Writes new commits with "git fast-import".

import { type Commit, commitsIn, objectId, type PastCommit, type Version } from './commits.ts';
import type { ScratchRepository } from './scratch.ts';

const quoted = (path: string): string =>
  `"${path.replace(/["\\\n]/g, (char) => (char === '\n' ? '\\n' : `\\${char}`))}"`;

interface Content {
  /** Its author, committer and encoding, as lines. */
  headers: string[];
  message: string;
  /** Commands that change its first parent's files. */
  files: string[];
}

/** Returns the id of the last commit. */
async function importCommits<T extends Commit>(
  scratch: ScratchRepository,
  branch: string,
  commits: T[],
  contentOf: (commit: T, at: number) => Content,
): Promise<string> {
  const marks = new Map(commits.map(({ id }, at) => [id, `:${at + 1}`]));
  const stream = commits.flatMap((commit, at) => {
    const { headers, message, files } = contentOf(commit, at);
    const parents = commit.parents.map((id, nth) => `${nth === 0 ? 'from' : 'merge'} ${marks.get(id)}`);
    const start = [...(parents.length === 0 ? [`reset ${branch}`] : []), `commit ${branch}`, `mark :${at + 1}`];
    return start.concat(headers, `data ${message.length}`, message, parents, files, '');
  });
  await scratch.git(['fast-import', '--quiet', '--date-format=raw-permissive'], `${stream.join('\n')}\n`);
  return (await scratch.git(['rev-parse', branch])).trim();
}

/** Deletions come first, as a file may give way to a folder of its name. */
const fileCommands = (versions: Version[]): string[] =>
  versions
    .flatMap(({ path, blob }) => (blob ? [] : [`D ${quoted(path)}`]))
    .concat(versions.flatMap(({ path, mode, blob }) => (blob ? [`M ${mode} ${blob} ${quoted(path)}`] : [])));

/**
 * Makes a history of just these versions. A commit that then changes nothing is dropped, since its message is about
 * what the agent may not see. So are signatures, which would no longer fit. Returns the new head, if any commit is left.
 */
export async function rewrite(
  scratch: ScratchRepository,
  commits: PastCommit[],
  clean: (message: string) => string,
): Promise<{ head: string; commits: number } | undefined> {
  if (commits.length === 0) return undefined;
  // Git knows best which commits and merges are needless. So it gets a draft, whose messages are places in `commits`.
  const draft = await importCommits(scratch, 'refs/heads/draft', commits, ({ versions }, at) => ({
    headers: ['committer draft <> 0 +0000'],
    message: String(at),
    files: fileCommands(versions),
  }));
  const kept = await commitsIn(scratch, draft, '');
  if (kept.length === 0) return undefined;

  const originals = await scratch.contents(kept.map(({ subject }) => commits[Number(subject)]?.id ?? ''));
  const head = await importCommits(scratch, 'refs/heads/main', kept, ({ tree }, at) => {
    const [, top = '', message = ''] = originals[at]?.match(/^(.*?)(?:\n\n(.*))?$/s) ?? [];
    const lines = top.split('\n');
    return {
      headers: ['author ', 'committer ', 'encoding '].flatMap(
        (name) => lines.find((line) => line.startsWith(name)) ?? [],
      ),
      message: clean(message),
      files: ['deleteall', ...(tree === objectId('tree', '', tree) ? [] : [`M 040000 ${tree} ""`])],
    };
  });
  return { head, commits: kept.length };
}
