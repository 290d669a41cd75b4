import { isRecord } from '../../lib/json.ts';
import type { RunContext } from '../agent.ts';
import type { Connection } from './mcp.ts';
import { DEFAULT_VIEWPORT, exactCheck, PLAYBACK } from './playwright-test.ts';
import type { Tool, ToolResult } from './tools.ts';

/** The browser's own files stay out of the workspace. */
const FOLDER = '/tmp/belljar-browser';
const MAX_TRACE_BYTES = 256 * 2 ** 20;

/** belljar takes the screenshots and the trace itself, and the browser lives as long as the run. */
const WITHHELD = /_(start|stop)_|video|highlight|annotate|resume|take_screenshot|browser_close/;
const CODE = /^### Ran Playwright code\n```js\n([\s\S]*?)\n```/m;

/** Drops what names a file of this run, or depends on when a message arrived. */
function steady(output: string): string {
  return output.replace(/^### Events\n(?:- .*\n?)*|^- Console: .*\n?/gm, '').trim();
}

function serverCommand(viewport: string): string {
  const flags = `--headless --isolated --no-sandbox --caps testing,devtools --snapshot-mode none --output-dir ${FOLDER} --viewport-size ${viewport}`;
  return `mkdir -p ${FOLDER} && cd ${FOLDER} && exec playwright-mcp ${flags} \${CHROMIUM:+--executable-path "$CHROMIUM"}`;
}

async function readOut({ sandbox }: RunContext, command: string): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  const process = await sandbox.agent.exec(['sh', '-c', `{ ${command}; } | head -c ${MAX_TRACE_BYTES}`], {
    onOutput: (chunk, stream) => void (stream === 'stdout' && chunks.push(chunk)),
  });
  await process.closed;
  const content = Buffer.concat(chunks);
  return content.length > 0 && content.length < MAX_TRACE_BYTES ? content : undefined;
}

/** Chromium, through Playwright's MCP server. */
export class Browser {
  /** The Playwright code of each action that worked. */
  readonly actions: string[] = [];
  readonly #context: RunContext;
  readonly #server: Connection;

  private constructor(context: RunContext, server: Connection) {
    this.#context = context;
    this.#server = server;
  }

  static async open(context: RunContext): Promise<Browser> {
    const { connect } = await import('./mcp.ts');
    const viewport = context.task.browser?.viewport?.match(/^\d+x\d+$/)?.[0] ?? DEFAULT_VIEWPORT;
    const server = await connect('browser', { command: serverCommand(viewport) }, context, '');
    await server.call('browser_start_tracing', {});
    return new Browser(context, server);
  }

  get tools(): Tool[] {
    return this.#server.tools
      .filter(({ name }) => !WITHHELD.test(name))
      .map((tool) => ({ ...tool, run: (input) => this.#act(tool.name, input) }));
  }

  /** The page as it is now: an accessibility snapshot and a screenshot. */
  async screen(lead: string): Promise<ToolResult> {
    const snapshot = await this.#server.call('browser_snapshot', {});
    const { images } = await this.#server.call('browser_take_screenshot', { type: 'jpeg', scale: 'css' });
    return { output: [lead, steady(snapshot.output)].filter(Boolean).join('\n'), isError: false, images };
  }

  async #act(name: string, input: unknown): Promise<ToolResult> {
    const result = name === 'browser_snapshot' ? undefined : await this.#server.call(name, this.#reachable(input));
    const code = exactCheck(name, input) ?? result?.output.match(CODE)?.[1];
    if (code && !result?.isError) this.actions.push(code);
    const said = steady(result?.output ?? '')
      .replace(/^### Page\n(?:- .*\n?)*/m, '')
      .trim();
    return { ...(await this.screen(said)), isError: result?.isError ?? false };
  }

  /** Chromium forces some bare names, such as `app` and `dev`, to HTTPS. Every service also answers as `NAME.test`. */
  #reachable(input: unknown): unknown {
    const given = isRecord(input) && typeof input.url === 'string' ? input.url : '';
    const url = URL.parse(given.includes('://') ? given : `http://${given}`);
    if (!url || !Object.hasOwn(this.#context.environment.compose.services ?? {}, url.hostname)) return input;
    url.hostname += '.test';
    return { ...(input as object), url: url.href };
  }

  async keepTrace(): Promise<void> {
    await this.#server.call('browser_stop_tracing', {});
    keepArtifact(
      this.#context,
      'trace',
      'trace.zip',
      await readOut(this.#context, `cd ${FOLDER}/traces && python3 -m zipfile -c ../trace.zip * && cat ../trace.zip`),
    );
  }
}

export function keepArtifact(
  { transcript }: RunContext,
  kind: 'trace' | 'test' | 'proposal',
  name: string,
  content: Buffer | string | undefined,
  unfit?: string,
): void {
  if (content) transcript.write('evidence', { kind, name, blob: transcript.blobs.put(content), unfit });
}

export const playbackTrace = (context: RunContext): Promise<Buffer | undefined> =>
  readOut(context, `cat ${PLAYBACK}/test-results/*/trace.zip`);
