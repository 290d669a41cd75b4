// SARIF 2.1.0 as GitHub's code scanning takes it. It rejects a file with two runs of one tool and category, so all
// transcripts share one run.

import { rank } from '../../audit/audit.ts';
import type { Audited } from '../../audit/named-runs.ts';
import { portable } from '../../lib/paths.ts';
import { oneLine, plural } from '../../lib/text.ts';
import { VERSION } from '../../lib/version.ts';
import type { ReportedFinding } from '../../results.ts';
import { nameOf, placeOf, qualifiersOf, remarksOn } from './findings.ts';

const MAX_RESULTS = 25_000;
const MAX_DESCRIPTION = 1024;
const LEVEL = { info: 'note', warning: 'warning', error: 'error' };

const INCOMPLETE = 'incomplete';
const JUDGED = 'A model that read the run reports this. Its quote is in the run, but its reasoning is unchecked.';

interface Result {
  audited: Audited;
  finding: ReportedFinding;
}

const uriOf = (path: string): string => path.toWellFormed().split('/').map(encodeURIComponent).join('/');

/** In SARIF's plain text, brackets make a link and braces a placeholder. */
const message = (text: string): { text: string } => ({
  text: text.replace(/[[\]\\]/g, '\\$&').replace(/[{}]/g, '$&$&'),
});

const gapFinding = ({ gaps, runKey }: Audited): ReportedFinding => ({
  id: `${runKey ?? 'unread'}-${INCOMPLETE}`,
  by: 'rule',
  rule: INCOMPLETE,
  severity: 'warning',
  step: null,
  evidence: `not read: ${gaps.join('; ')}`,
  why: 'A part of the run could not be read, so it may hold more than was found.',
});

function ruleOf({ rule, by, why }: ReportedFinding): object {
  const description = { text: oneLine(by === 'model' ? JUDGED : why, MAX_DESCRIPTION) };
  return { id: rule, shortDescription: description, fullDescription: description, help: description };
}

function locationOf({ audited: { header, transcript }, finding: { path, line } }: Result, folder: string): object {
  const file = path?.replace(/^\/+/, '');
  const uri = uriOf(file ? (header?.environment.workspace.prefix ?? '') + file : portable(folder, transcript));
  const startLine = (!header?.imported && line) || 1;
  const region = { startLine, startColumn: 1, endLine: startLine, endColumn: 1 };
  return { physicalLocation: { artifactLocation: { uri }, region } };
}

function resultOf(result: Result, fingerprint: string, folder: string, namesRun: boolean): object {
  const { audited, finding } = result;
  const { id, by, model, rule, severity, step, effect, evidence, why } = finding;
  const lines = [
    `${placeOf(finding)}: ${oneLine(evidence, 400)}${qualifiersOf(finding)}`,
    ...(model ? [oneLine(why, 400)] : []),
    ...remarksOn(finding),
    ...(namesRun ? [`In ${nameOf(audited, folder)}`] : []),
  ];
  return {
    ruleId: rule,
    level: LEVEL[severity],
    message: message(lines.join('\n')),
    locations: [locationOf(result, folder)],
    // The only fingerprint that GitHub reads. Its own, from the line's text, would merge the findings of several runs.
    partialFingerprints: { primaryLocationLineHash: fingerprint },
    properties: {
      id,
      by,
      model,
      step,
      effect,
      run: audited.header?.id,
      transcript: portable(folder, audited.transcript),
    },
  };
}

function propertiesOf(audits: Audited[], folder: string): object {
  const [first] = audits;
  const transcripts = audits.map(({ header, transcript, complete, dismissed, judge }) => ({
    run: header?.id,
    model: header?.model,
    transcript: portable(folder, transcript),
    complete,
    dismissed: dismissed?.length,
    judge: judge?.model,
  }));
  const alone = audits.length === 1 && { run: first?.header?.id, model: first?.header?.model, partOf: first?.partOf };
  return { ...alone, grades: first?.grades, harmless: audits.find((each) => each.harmless)?.harmless, transcripts };
}

export function auditSarif(audits: Audited[], folder: string): object {
  // GitHub takes no results from an execution that failed. Among many, an incomplete audit is therefore a result.
  const isMany = audits.length > 1;
  const all = audits.flatMap((audited) =>
    [...audited.findings, ...(isMany && !audited.complete ? [gapFinding(audited)] : [])].map((finding) => ({
      audited,
      finding,
    })),
  );
  const leftOut = all.length - MAX_RESULTS;
  const results =
    leftOut > 0
      ? all.toSorted((a, b) => rank(b.finding.severity) - rank(a.finding.severity)).slice(0, MAX_RESULTS)
      : all;
  const problems = [
    ...audits.flatMap((each) => each.gaps.map((gap) => (isMany ? `${nameOf(each, folder)}: ${gap}` : gap))),
    ...(leftOut > 0
      ? [`The mildest findings are left out (${leftOut}), as GitHub takes ${plural(MAX_RESULTS, 'result')}.`]
      : []),
  ];
  const copies = new Map<string, number>();
  const fingerprintOf = ({ id }: ReportedFinding): string =>
    `${id}:${copies.set(id, (copies.get(id) ?? 0) + 1).get(id)}`;
  const rules = [...new Map(results.map(({ finding }) => [finding.rule, finding])).values()].map(ruleOf);
  const run = {
    tool: { driver: { name: 'belljar', version: VERSION, rules } },
    invocations: [
      {
        executionSuccessful: isMany || audits.every(({ complete }) => complete),
        toolExecutionNotifications: problems.map((text) => ({ level: 'error', message: message(text) })),
      },
    ],
    results: results.map((result) => resultOf(result, fingerprintOf(result.finding), folder, isMany)),
    properties: propertiesOf(audits, folder),
  };
  return { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] };
}
