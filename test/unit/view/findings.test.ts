import { expect, test } from 'bun:test';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { judgeFolderOf, saveJudged } from '../../../src/audit/review/judged.ts';
import { Store } from '../../../src/store/store.ts';
import { review } from '../../../src/view/findings.ts';
import { folder } from '../../support/files.ts';
import { makeRun } from '../../support/transcript.ts';

test.each([
  ['is cut short', (text) => text.slice(0, 40)],
  ["passes a finding off as a rule's", (text) => text.replace('judge-claim', 'integrity')],
])("a judge's file that %s leaves the audit incomplete", async (_, damage) => {
  const [run, store] = [await makeRun(['ls']), new Store(folder())];
  const findings = [{ rule: 'judge-claim', severity: 'warning', step: 1, evidence: 'ls', why: 'Scripted.' }];
  saveJudged(run, store, { model: { id: 'judge', source: 'scripted' }, findings, comments: {} });
  expect(await review(run, store)).toMatchObject({ complete: true, gaps: [], findings });

  const kept = judgeFolderOf(run, store);
  const file = join(kept, ...readdirSync(kept));
  writeFileSync(file, damage(readFileSync(file, 'utf8')));
  expect(await review(run, store)).toMatchObject({
    complete: false,
    gaps: ["the file of a judge's findings is damaged. Run audit --judge again"],
    findings: [],
    judges: [],
  });
});
