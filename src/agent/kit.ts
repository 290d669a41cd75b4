import { allDone, unlessAborted } from '../async.ts';
import type { Agent, Stage } from './agent.ts';
import { Browser } from './browser.ts';
import { BuiltInAgent, type Guide } from './builtin.ts';
import { systemPrompt } from './prompt.ts';
import { TOOLS, type Tool } from './tools.ts';

/** The browser and the MCP servers of a run. They start only when an agent needs them. */
export class Kit {
  browser: Browser | undefined;
  readonly #stage: Stage;

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  async open(): Promise<Tool[]> {
    const stage = this.#stage;
    const servers = Object.entries(stage.brief.mcp ?? {}).map(async ([name, server]) =>
      (await import('./mcp.ts')).connect(name, server, stage),
    );
    const [browser, ...connections] = await unlessAborted(
      allDone([stage.brief.browser && Browser.open(stage), ...servers]),
      stage.signal,
    );
    this.browser = browser;
    return [...(browser?.tools ?? []), ...connections.flatMap(({ tools }) => tools)];
  }

  async close(): Promise<void> {
    await this.browser?.keepTrace();
  }
}

/** The built-in agent, with a shell and the file tools besides the kit's. */
export async function engineer(stage: Stage, kit: Kit, guide: Guide | undefined): Promise<Agent> {
  const { brief, environment } = stage;
  return new BuiltInAgent(
    stage,
    {
      goal: brief.goal,
      system: systemPrompt(brief, environment),
      tools: [...TOOLS, ...(await kit.open())],
      parentStep: null,
    },
    guide,
  );
}
