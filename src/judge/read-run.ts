// A judge reads a run from its first part to its last.

import { judgeFolderOf } from '../audit/review/judged.ts';
import type { Redact } from '../export/redact.ts';
import { messageOf } from '../lib/errors.ts';
import { oneLine } from '../lib/text.ts';
import type { Reading } from '../results.ts';
import type { Store } from '../store/store.ts';
import type { Run } from '../transcript/run.ts';
import type { Form } from './form.ts';
import type { Judge } from './judge.ts';
import { partsOf, partText, roomForNotes, shortened } from './parts.ts';
import type { Passage } from './passages.ts';
import { redactedPassages } from './secrets.ts';

export interface Session {
  judge: Judge;
  store: Store;
  /** A file of more secrets to redact. */
  secrets?: string;
}

export interface Job<Answer> {
  form: Form<Answer>;
  /** What the judge is shown beside the run. */
  hints?(passages: Passage[], redact: Redact): Passage[];
  /** What it is told of its answer to the part before. */
  notesOf(answer: Answer): string;
}

export interface Read<Answer> {
  /** As the judge saw them, without the hints. */
  passages: Passage[];
  answers: Answer[];
  reading: Omit<Reading, 'dropped'>;
  /** Why the judge did not get to the end. */
  gap?: string;
}

/** Each part needs the notes on the one before, so the reading ends at the first that gets no answer. */
export async function readRun<Answer>(
  run: Run,
  job: Job<Answer>,
  { judge, store, secrets }: Session,
): Promise<Read<Answer>> {
  const reading: Read<Answer>['reading'] = {
    ...{ model: judge.model, parts: 0, answered: 0, cached: 0 },
    ...{ inputTokens: 0, outputTokens: 0, usd: 0, records: [] },
  };
  const answers: Answer[] = [];
  const prepared = await redactedPassages(run, store, secrets).catch(messageOf);
  if (typeof prepared === 'string') {
    const gap = `nothing was sent to the judge, as the run could not be read and redacted: ${oneLine(prepared, 300)}`;
    return { passages: [], answers, reading, gap };
  }
  const { passages, redact } = prepared;
  const shown = [...passages, ...(job.hints?.(passages, redact) ?? [])].sort((a, b) => a.step - b.step);
  const parts = partsOf(shown, judge.partTokens);
  const folder = judgeFolderOf(run, store);
  reading.parts = parts.length;
  let notes = '';
  for (const [at, part] of parts.entries()) {
    const consulted = await judge.consult(job.form, partText(part, at + 1, parts.length, notes), folder);
    for (const { inputTokens, outputTokens, usd } of consulted.costs) {
      reading.inputTokens += inputTokens;
      reading.outputTokens += outputTokens;
      reading.usd = reading.usd === null || usd === null ? null : reading.usd + usd;
    }
    if (consulted.record) reading.records.push(consulted.record);
    if ('failure' in consulted) {
      const from = at === 0 ? 'the run' : `from step ${part.passages[0]?.step} on (part ${at + 1} of ${parts.length})`;
      return { passages, answers, reading, gap: `the judge did not read ${from}: ${oneLine(consulted.failure, 500)}` };
    }
    reading.answered = answers.push(consulted.answer);
    if (consulted.isCached) reading.cached++;
    notes = shortened(job.notesOf(consulted.answer), roomForNotes(judge.partTokens));
  }
  return { passages, answers, reading };
}
