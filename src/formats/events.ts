import { basename } from 'node:path';
import { sha256 } from '../lib/hash.ts';
import { VERSION } from '../lib/version.ts';
import { replyOf } from '../protocols/messages/bodies.ts';
import { DEFAULT_LIMITS } from '../settings/limits.ts';
import { type Body, type Event, type EventOf, type EventType, FORMAT } from '../transcript/events.ts';
import type { Call, ImportedRun } from './imported-run.ts';

export const EMPTY_TREE = '{"folders":[],"files":[]}';

function headerOf(imported: ImportedRun, format: string, file: string, id: string): Body<'run'> {
  const { name, goal, model, told, problems, trial, baseline, workdir, agent } = imported;
  const prompts = imported.prompts.map(({ told, after, report }) => ({
    told,
    afterStep: after ? imported.calls.indexOf(after) + 1 : 0,
    report,
  }));
  const workspace = { tree: sha256(EMPTY_TREE), prefix: '', ignore: [], tracked: [] };
  return {
    format: trial ? FORMAT : 1,
    id,
    belljar: VERSION,
    task: {
      name: name || basename(file),
      goal,
      env: {},
      protect: [],
      noise: [],
      precheck: 0,
      confirm: 1,
      limits: DEFAULT_LIMITS,
      prices: {},
      ...(baseline && { baseline }),
    },
    origin: { file: '', flags: {} },
    model: baseline ? { id: baseline, source: 'none' } : { id: model || 'an unknown model', source: 'imported' },
    parent: null,
    imported: { format, agent, told, ...(prompts.length > 0 && { prompts }), problems, ...(trial && { trial }) },
    environment: {
      platform: '',
      agent: '',
      images: {},
      compose: {},
      ports: [],
      copies: [],
      unsealed: [],
      allowedApi: [],
      secretsKey: '',
      workspace,
      workdir,
    },
  };
}

/** The run as belljar's own events, so that everything else needs to know only those. */
export function eventsOf(
  imported: ImportedRun,
  format: string,
  file: string,
  id: string,
): [EventOf<'run'>, ...Event[]] {
  const event = <T extends EventType>(type: T, body: Body<T>, time = ''): EventOf<T> => ({
    ...body,
    type,
    seq: 0,
    time: time || imported.time,
    hash: '',
  });
  const numbering = <T>(first: number): ((key: T) => number) => {
    const numbers = new Map<T, number>();
    return (key) => numbers.get(key) ?? numbers.set(key, numbers.size + first).get(key) ?? first;
  };
  const [stepOf, turnOf, threadOf] = [numbering<Call>(1), numbering<unknown>(1), numbering<string>(0)];
  const speech = (request: number, text = '', thinking = ''): Event[] =>
    text || thinking ? [event('response', { request, status: 200, ms: 0, reply: replyOf(text, thinking) })] : [];
  const notes = Map.groupBy(imported.notes, ({ afterStep }) => afterStep);
  const notesAfter = (step: number): Event[] =>
    (notes.get(step) ?? []).map((note) => ({ ...note, seq: 0, time: imported.time, hash: '' }));
  imported.calls.forEach(stepOf);
  const steps = imported.calls.flatMap((call): Event[] => {
    const [step, turn] = [stepOf(call), turnOf(call.turn)];
    const { id: callId, tool, input = {}, parent, result, time } = call;
    return [
      ...speech(turn, call.said, call.thought),
      event(
        'call',
        {
          step,
          thread: threadOf(call.thread),
          turn,
          callId,
          parentStep: parent ? stepOf(parent) : null,
          mode: 'reported',
          tool,
          input,
        },
        time,
      ),
      ...(result ? [event('result', { step, ...result }, result.time || time)] : []),
      ...notesAfter(step),
    ];
  });
  const { outcome, inputTokens, outputTokens, usd = null, ms, calls, closing } = imported;
  const end = event('end', {
    outcome,
    verdictBy: null,
    ...imported.ending,
    totals: { steps: calls.length, inputTokens, outputTokens, usd, ms },
  });
  return [
    event('run', headerOf(imported, format, file, id)),
    ...notesAfter(0),
    ...steps,
    ...speech(turnOf({}), closing),
    end,
  ];
}
