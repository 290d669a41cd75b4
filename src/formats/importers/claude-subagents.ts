import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

const AGENT_FILE = /^agent-([\w-]+)\.jsonl(\.gz)?$/;
const isPlainName = (name: string): boolean => /^\w[\w.-]*$/.test(name);

/** The files that Claude Code keeps beside a session's log, in `SESSION/subagents/`. */
export class SubagentFiles {
  /** By the subagent's id. */
  readonly all = new Map<string, string>();
  readonly log: string;
  readonly #folders: string[];

  constructor(log: string, sessions: string[]) {
    this.log = log;
    this.#folders = [...new Set([basename(log).replace(/\.jsonl(\.gz)?$/, ''), ...sessions])]
      .filter(isPlainName)
      .map((name) => join(dirname(log), name))
      .filter((folder) => statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      .map((folder) => join(folder, 'subagents'))
      .filter((folder) => existsSync(folder));
    for (const folder of this.#folders)
      for (const path of readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort()) {
        const id = basename(path).match(AGENT_FILE)?.[1];
        if (id) this.all.set(id, join(folder, path));
      }
  }

  /** Older releases wrote a subagent's file next to the log. */
  find(id: string): string | undefined {
    const beside = join(dirname(this.log), `agent-${id}.jsonl`);
    return this.all.get(id) ?? (isPlainName(id) && existsSync(beside) ? beside : undefined);
  }

  /** The file that lists the subagents which a workflow started. */
  journalOf(workflow: string): string | undefined {
    return this.#folders
      .map((folder) => join(folder, 'workflows', workflow, 'journal.jsonl'))
      .find((file) => isPlainName(workflow) && existsSync(file));
  }
}
