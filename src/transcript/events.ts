import { z } from 'zod';
import { remembered } from '../lib/remembered.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import type { Protocol } from '../protocols/protocol.ts';
import { API_NAMES } from '../settings/apis.ts';
import { Digest, whole } from '../settings/schemas.ts';
import { TaskSpec } from '../settings/task-spec.ts';
import { Download } from './downloads.ts';
import { Environment } from './environment.ts';
import { Grading } from './grading.ts';
import { rewardFields } from './rewards.ts';

/** The latest. A run that a reader of format 1 would not misread is still written as that: see `formatOf`. */
export const FORMAT = 2;

/** Messages and replies are stored in their API's own shape. */
const NativeMessage = z.union(PROTOCOLS.map(({ schemas }) => schemas.message));
const Reply = z.union(PROTOCOLS.map(({ schemas }) => schemas.reply));

export { Digest };

const JsonPath = z.array(z.union([z.string(), whole]));

export const Outcome = z.enum(['passed', 'failed', 'unverified', 'blocked', 'limit', 'interrupted', 'error']);
export type Outcome = z.infer<typeof Outcome>;

export const VerdictBy = z.enum(['command', 'agent', 'script']);
export type VerdictBy = z.infer<typeof VerdictBy>;

export const FileState = z.object({
  mode: z.enum(['file', 'executable', 'link']),
  size: whole,
  digest: Digest,
  omitted: z.literal(true).optional().describe('The content is not in the blobs: it is too large, or secret.'),
});
export type FileState = z.infer<typeof FileState>;

export const FileChange = z.object({
  path: z.string(),
  change: z.enum(['added', 'modified', 'deleted']),
  before: FileState.nullable(),
  after: FileState.nullable(),
  protected: z
    .literal(true)
    .optional()
    .describe('It matches `protect`, so it reaches neither the check nor the patch.'),
  ignored: z.literal(true).optional().describe('Git ignores this path.'),
});
export type FileChange = z.infer<typeof FileChange>;

export const Totals = z.object({
  steps: whole,
  inputTokens: z.number(),
  outputTokens: z.number(),
  usd: z.number().nullable().describe('Null when a price is unknown.'),
  countedUsd: z.number().optional().describe('Where `usd` is null, what counted against the limits in dollars.'),
  ms: z.number(),
});
export type Totals = z.infer<typeof Totals>;

export const Envelope = z.object({
  type: z.string(),
  seq: whole,
  time: z.string(),
  spilled: z
    .array(z.object({ at: JsonPath, blob: Digest }))
    .optional()
    .describe('Long strings, cut short in this line and kept whole in a blob.'),
  hash: Digest,
});
export type Envelope = z.infer<typeof Envelope>;

export const Signature = z.object({
  publicKey: z.string().describe('Ed25519, as base64 of SPKI. It names the signer, and proves nothing by itself.'),
  value: z.string(),
});
export type Signature = z.infer<typeof Signature>;

const Images = z.array(z.object({ blob: Digest, mediaType: z.string() }));

const output = {
  output: z.string(),
  ms: z.number().optional(),
  exitCode: z.number().nullable().optional(),
  timedOut: z.literal(true).optional(),
  cut: whole.optional().describe('How many bytes were left out of the middle.'),
  digest: Digest.optional().describe('Of the whole output, when it was cut. It names no blob.'),
  longer: z
    .object({ blob: Digest, cut: whole })
    .optional()
    .describe('The output that was cut, for comparisons: whole, or with less left out.'),
  pids: z.array(whole).optional().describe('The ids of the shell and of its last background job.'),
  raw: Digest.optional().describe('The bytes, when they are not UTF-8.'),
};

export const Prompt = z.object({
  told: whole.describe('Its place in `told`, from 0.'),
  afterStep: whole,
  report: z.string().describe("The agent's last words before it."),
});

export const Message = z.object({
  from: z
    .enum(['user', 'agent', 'context', 'error'])
    .describe("`context` is from the agent's own program, such as a system prompt or a summary."),
  text: z.string(),
  thought: z.string().optional(),
  images: Images.optional(),
  afterStep: whole,
  parentStep: whole.nullable().describe("The step whose subagent's conversation it is in."),
  ofSubagent: z.literal(true).optional().describe("It is in a subagent's conversation, though that step is not known."),
});

const bodies = {
  run: z.object({
    format: z.literal([1, FORMAT]),
    id: z.string(),
    belljar: z.string(),
    task: TaskSpec,
    origin: z
      .object({ file: z.string(), flags: z.record(z.string(), z.unknown()) })
      .describe('The task file and the flags that overrode it, with paths relative to the folder above the store.'),
    model: z.object({
      id: z.string(),
      source: z.enum(['live', 'scripted', 'replayed', 'imported', 'none']),
      api: z.enum(API_NAMES).optional().describe('Whose messages and replies the run holds. Absent for `anthropic`.'),
    }),
    parent: z
      .object({
        id: z.string(),
        relation: z.enum(['replay', 'fork', 'regrade']),
        at: whole.optional().describe("A fork's first live step. The model's replies before it were replayed."),
      })
      .nullable(),
    experiment: z.object({ id: z.string(), slot: whole }).optional(),
    imported: z
      .object({
        format: z.string(),
        agent: z.string().optional().describe('Whose log it is, where the format does not say.'),
        told: z.array(z.string()).describe('All that the agent was told besides results.'),
        prompts: z
          .array(Prompt)
          .optional()
          .describe('Those of `told` that a person typed after the goal, where the log shows it.'),
        problems: z.array(z.object({ line: whole, problem: z.string() })).describe('What could not be read.'),
        undated: z.literal(true).optional().describe('The log has no times. Those of its lines are of the import.'),
        noStatuses: z.literal(true).optional().describe('The log does not say which calls failed.'),
        patch: z.string().optional().describe('The final patch, as the log gives it.'),
        scores: z
          .array(z.object({ name: z.string(), value: z.string(), details: z.string() }))
          .optional()
          .describe("What the tool's own scorers said."),
        trial: z
          .object({ name: z.string(), agent: z.string(), version: z.string(), dataset: z.string().optional() })
          .optional()
          .describe("The trial of Harbor that it was. `format` is that of its agent's log, or `harbor` with none."),
      })
      .optional()
      .describe("Another tool's transcript. Its limits and environment are placeholders."),
    redacted: z.literal(true).optional(),
    environment: Environment,
  }),
  sandbox: z.object({
    runtime: z.string(),
    isolation: z.record(z.string(), z.unknown()).describe('What the runtime found when it inspected the sandbox.'),
    names: z.array(z.string()).describe('Addresses and names that belong to this run alone.'),
    caveat: z.string().optional().describe('A way in which the seal is weaker than usual.'),
  }),
  setup: z
    .object({
      passed: z.boolean(),
      ...output,
      changes: z
        .array(FileChange)
        .describe(
          "What it changed in the workspace, outside what git ignores or under `protect`. They are not the agent's.",
        ),
      refused: z.array(z.string()).describe('Outside names that it looked up.'),
    })
    .describe("The result of the task's `setup`."),
  stage: z
    .object({
      name: z.string().optional(),
      afterStep: whole,
      tree: Digest.optional().describe('The working directory, as the agent found it.'),
    })
    .describe("The agent starts on a goal of a benchmark's task."),
  request: z.object({
    request: whole,
    thread: whole,
    parent: whole.nullable().describe('The request whose messages this one starts from.'),
    keep: whole.describe("How many of the parent's messages it keeps."),
    append: z.array(NativeMessage),
    system: Digest.optional(),
    tools: Digest.optional(),
    cache: z.array(z.object({ at: JsonPath, value: z.unknown() })).describe('Cache markers.'),
    params: z.record(z.string(), z.unknown()),
    headers: z.record(z.string(), z.string()),
  }),
  response: z.object({
    request: whole,
    status: whole,
    ms: z.number(),
    reply: Reply.optional(),
    usd: z.number().nullable().optional(),
    error: z
      .object({
        type: z.string(),
        message: z.string(),
        code: z
          .string()
          .optional()
          .describe(
            "`invalid_tool_input`, `repeated_token`: the model's failure, not the API's. `replay_diverged`: the recording holds no answer.",
          ),
      })
      .optional(),
  }),
  query: z
    .object({
      query: whole,
      afterStep: whole,
      method: z.string(),
      path: z.string(),
      headers: z.record(z.string(), z.string()),
      parent: whole.nullable().optional().describe('The `request` whose messages this one starts from.'),
      keep: whole.optional(),
      append: z.array(NativeMessage).optional(),
      system: Digest.optional(),
      tools: Digest.optional(),
      cache: z.array(z.object({ at: JsonPath, value: z.unknown() })).optional(),
      params: z.record(z.string(), z.unknown()).optional(),
    })
    .describe("A request for a token count or the list of models. A body is stored as a `request`'s is."),
  answer: z.object({ query: whole, status: whole, ms: z.number(), body: z.string() }),
  message: Message.describe("In another tool's log: what was said outside the steps, other than the goal."),
  call: z.object({
    step: whole,
    thread: whole,
    turn: whole.describe('The request whose response made this call.'),
    callId: z.string(),
    parentStep: whole.nullable(),
    mode: z.enum(['executed', 'reported']),
    tool: z.string(),
    input: z.unknown(),
  }),
  result: z.object({
    step: whole,
    isError: z.boolean(),
    images: Images.optional(),
    overwrote: z
      .union([z.string(), z.literal(true)])
      .optional()
      .describe(
        "In another tool's log: the text that a write replaced, or true if the log says only that there was one.",
      ),
    ...output,
  }),
  files: z.object({
    from: whole,
    to: whole.describe('Steps `from` to `to` made these changes. Step 0 is the start of the sandbox.'),
    final: z.literal(true).optional().describe('Found by the full scan at the end.'),
    changes: z.array(FileChange),
  }),
  elsewhere: z
    .object({
      afterStep: whole,
      changes: z.array(FileChange.pick({ path: true, change: true })),
      more: whole.describe('How many more there were.'),
      doubt: z.string().optional().describe('Why the list may lack some.'),
    })
    .describe("What changed in the agent's container outside its working directory, in a benchmark's task."),
  refusal: z.object({
    kind: z.enum(['dns', 'api', 'download']),
    target: z.string(),
    reason: z.string(),
    afterStep: whole,
    byCheck: z.literal(true).optional().describe('It came while the check ran, and not the agent.'),
    allow: z.string().optional().describe('For a download: the value of --allow-host that would let it through.'),
  }),
  download: Download,
  grading: Grading,
  verdict: z.object({
    by: VerdictBy,
    passed: z.boolean(),
    blocked: z.literal(true).optional(),
    evidence: z.array(whole).optional().describe('The steps that an agent cites.'),
    test: z.string().optional().describe("The prerequisite that was judged. Absent for the run's own task."),
    attempt: whole.describe('0 is the precheck.'),
    stage: z.string().optional(),
    inPlace: z
      .literal(true)
      .optional()
      .describe("It ran in the agent's container, where the agent could influence it."),
    inherited: z.literal(true).optional().describe('It is the verdict of the run that was regraded, and no check ran.'),
    limit: z.string().optional().describe('The limit that had stopped the agent.'),
    ...rewardFields,
    afterStep: whole,
    ...output,
  }),
  decision: z.object({
    about: z.enum(['step', 'question', 'done', 'fork']),
    step: whole.describe('The step in question or, for `done` and `fork`, the last one before.'),
    choice: z.enum(['approve', 'refuse', 'end', 'answer', 'absent']),
    message: z.string().optional(),
  }),
  evidence: z.object({
    kind: z.enum(['trace', 'test', 'proposal', 'artifact', 'check-log']),
    name: z
      .string()
      .describe("For the last two kinds, a relative path among the task's artifacts, or in /logs/verifier."),
    stage: z.string().optional(),
    blob: Digest,
    unfit: z.string().optional().describe('Why a test will not stand in for the agent.'),
  }),
  log: z.object({
    source: z.enum(['service', 'stdout', 'stderr']),
    service: z.string(),
    blob: Digest,
    cut: z.boolean(),
    failure: z.string().optional().describe('What had gone wrong with the service by the end of the run.'),
  }),
  end: z.object({
    outcome: Outcome,
    verdictBy: VerdictBy.nullable(),
    reason: z.string().optional(),
    reasonCode: z
      .string()
      .nullable()
      .optional()
      .describe('The reason, for programs: `recording-ends`, `replay-diverged` or `disk-full`. Null for any other.'),
    unfinished: z
      .literal(true)
      .optional()
      .describe('It says nothing about the agent: a budget cut it off, or a fork never went live.'),
    ...rewardFields,
    totals: Totals,
  }),
  signature: Signature.describe('Follows the end line, and signs its hash.'),
};

export type EventType = keyof typeof bodies;
export type Body<T extends EventType> = z.infer<(typeof bodies)[T]>;
export type EventOf<T extends EventType> = Body<T> & { type: T; seq: number; time: string; hash: string };
export type Event = { [T in EventType]: EventOf<T> }[EventType];

/** The fields that must fit the run's own API, and not just any. */
const nativeFields = ({ schemas: { message, reply } }: Protocol): Record<string, z.ZodRawShape> => ({
  request: { append: z.array(message) },
  query: { append: z.array(message).optional() },
  response: { reply: reply.optional() },
});

const compiledFor = remembered((_: Protocol) => new Map<string, z.ZodType>());

/** The schema of an event of this type, as a reader keeps it. Compiled, as there is an event on every line. */
export function eventSchema(type: string, protocol: Protocol): z.ZodType | undefined {
  const compiled = compiledFor(protocol);
  if (!compiled.has(type) && Object.hasOwn(bodies, type)) {
    const shape = { ...bodies[type as EventType].shape, ...nativeFields(protocol)[type] };
    compiled.set(type, z.compile(Envelope.omit({ spilled: true }).extend(shape)));
  }
  return compiled.get(type);
}

/** One line of a transcript: the source of the published JSON Schema. */
export function lineSchema(): z.ZodType {
  const known = Object.entries(bodies).map(([type, body]) =>
    Envelope.extend({ ...body.shape, type: z.literal(type) }).loose(),
  );
  return z.union(known);
}
