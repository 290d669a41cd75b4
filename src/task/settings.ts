import { z } from 'zod';
import { NOT_A_COMMAND, strict } from '../document.ts';
import { type Limits, McpServer, Price } from '../transcript/events.ts';

export const DEFAULT_MODEL = 'claude-sonnet-5-6';
export const DEFAULT_LIMITS: Limits = {
  steps: 50,
  attempts: 3,
  minutes: 15,
  commandSeconds: 120,
  apiSeconds: 300,
  repeats: 5,
  tokens: 2e6,
  usd: 5,
};

const text = z.string().min(1, 'must not be empty');
/** YAML reads `verify: true` as a boolean, but it means the command. */
const command = z.union([text, z.boolean().transform(String)], NOT_A_COMMAND);
const listOf = (item: z.ZodString) =>
  z.union([item.transform((one) => [one]), z.array(item)], 'expected one text, or a list of them');

const pattern = text.refine((source) => {
  try {
    return !new RegExp(source).test('');
  } catch {
    return false;
  }
}, 'is not a regular expression, or matches the empty text');

const mcp = z.record(
  z.string().regex(/^[a-zA-Z][\w-]{0,19}$/, 'name a server with up to 20 letters and digits'),
  McpServer,
);
const viewport = z.string().regex(/^\d{2,4}x\d{2,4}$/, 'expected WIDTHxHEIGHT, such as 390x844');

/** The keys of a task's front matter and of belljar.yml. */
export const Settings = strict({
  compose: listOf(text).describe('Compose files. Default: the nearest one upward, with its override file.'),
  envFile: listOf(text).describe('Files of variables for Compose to interpolate. Default: .env'),
  profiles: listOf(text).describe('Compose profiles to enable.'),
  services: listOf(text).describe('Start only these services and their dependencies.'),
  workspace: text.describe("The one directory the agent gets, at /workspace. Default: the task's folder."),
  only: listOf(text).describe('Copy just these paths or globs of the workspace.'),
  service: text.describe("The agent's service. It is added if the Compose file has none."),
  image: text.describe("The agent's image."),
  dockerfile: text.describe("Build the agent's image from this Dockerfile, with its folder as the context."),
  model: text,
  agent: z.enum(['built-in', 'claude-code']).describe('The built-in agent, or a preset for an external one.'),
  command: command.describe('An external agent. It finds the goal in $BELLJAR_GOAL.'),
  pinModel: z.boolean().describe("Refuse an agent's requests for any model but `model`."),
  mcp: mcp.describe("MCP servers for the built-in agent: a command in its container, or a service's URL."),
  browser: z.boolean().describe('Give the agent Chromium. With no `verify`, the agent judges the task.'),
  level: z.int().nonnegative().describe('A suite runs low levels first.'),
  tags: listOf(text),
  status: z.enum(['enabled', 'disabled', 'invalid', 'quarantined']).describe('Set by "belljar catalog".'),
  statusReason: text,
  variables: z
    .record(z.string(), z.union([z.string(), z.number().transform(String), z.null()], 'expected a text, or no value'))
    .describe('Values for {{ENV.NAME}}. One with no value comes from the environment.'),
  capabilities: z
    .record(z.string(), strict({ viewport, mcp, authoring: z.boolean() }).partial())
    .describe('What each tag grants.'),
  verify: command.describe('Exit status 0 means passed. Several lines stop at their first failure.'),
  precheck: z
    .int()
    .nonnegative()
    .describe('Run the check this often first, and start the agent only on a steady failure.'),
  confirm: z.int().positive().describe('Demand this many passes in a row.'),
  approve: z.enum(['first', 'each']).describe('Ask a person before steps, and before the task is called done.'),
  protect: listOf(text).describe('Globs of files that the agent must not change.'),
  noise: listOf(pattern).describe('Regular expressions for text that comparisons ignore.'),
  limits: strict({
    steps: z.int().nonnegative(),
    attempts: z.int().positive(),
    minutes: z.number().positive().max(20_000),
    commandSeconds: z.number().positive().max(1_000_000),
    apiSeconds: z.number().positive().max(1_000_000),
    repeats: z.int().min(2),
    tokens: z.int().positive(),
    replyTokens: z.int().positive(),
    usd: z.number().nonnegative(),
  }).partial(),
  prices: z.record(z.string(), strict(Price.shape)).describe('US dollars per million tokens, by model.'),
}).partial();
export type Settings = z.infer<typeof Settings>;

/** The same settings, with `change` applied to each path of the host. */
export function mapPaths(settings: Settings, change: (path: string) => string): Settings {
  const { compose, envFile, workspace, dockerfile } = settings;
  return {
    ...settings,
    ...(compose && { compose: compose.map(change) }),
    ...(envFile && { envFile: envFile.map(change) }),
    ...(workspace && { workspace: change(workspace) }),
    ...(dockerfile && { dockerfile: change(dockerfile) }),
  };
}

/** `over` wins. Naming the agent, or its image, in one way cancels the other way underneath. */
export function merge(under: Settings, over: Settings): Settings {
  return {
    ...under,
    ...((over.agent || over.command) && { agent: undefined, command: undefined }),
    ...((over.image || over.dockerfile) && { image: undefined, dockerfile: undefined }),
    ...over,
    limits: { ...under.limits, ...over.limits },
    ...((under.variables || over.variables) && { variables: { ...under.variables, ...over.variables } }),
    prices: { ...under.prices, ...over.prices },
  };
}
