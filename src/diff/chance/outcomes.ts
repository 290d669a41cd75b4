// What is never chance. Where one of these varies between replays, the step is flaky.

const OUTCOME = new RegExp(
  [
    String.raw`HTTP/[\d.]+"? [1-5]\d\d\b`,
    String.raw`\bstatus(?:_?code)?"?[:=] ?"?[1-5]\d\d\b`,
    String.raw`\bexit(?:ed with)?(?: code| status)?[:= ] ?\d{1,3}\b`,
    String.raw`(?<![\w.:/-])\d{1,4} (?:tests? )?(?:passed|failed|passing|failing|failures?|flaky)\b`,
    String.raw`\b(?:pass(?:ed)?|fail(?:ed|ures)?)"?[:= ] ?"?\d{1,4}(?![\w.:/-]| ms)`,
    String.raw`^ {0,8}(?:--- )?(?:not ok|FAIL(?:ED)?)\b`,
  ].join('|'),
  'gim',
);

export const STATUS = /^(20[0-46]|30[1-478]|40[0-589]|41[0235]|42[29]|50[0-4])$/;
const ABOUT_HTTP = /\b(?:GET|HEAD|POST|PUT|PATCH|DELETE)\b|[sS]tatus|[cC]ode|https?:/;
const PASSED = /^(ok|pass(ed)?|✓|✔)$/i;
const FAILED = /^(fail(ed)?|error|✗|✘|×)$/i;

/** The statuses and counts of tests that a text tells of. How often it does so is left out: logs repeat themselves. */
export const outcomesIn = (text: string): string => [...new Set(text.match(OUTCOME))].sort().join('\n');

/** Whether two words at one place are two outcomes, although nothing labels them so. */
export function areOtherOutcomes(a: string, b: string, line: string, command: string): boolean {
  if (STATUS.test(a) && STATUS.test(b))
    return command.includes('http_code') || (a[0] !== b[0] && (line.trim() === a || ABOUT_HTTP.test(line)));
  if (command.includes('$?') && /^\d{1,3}$/.test(a) && /^\d{1,3}$/.test(b)) return a === '0' || b === '0';
  return (PASSED.test(a) && FAILED.test(b)) || (PASSED.test(b) && FAILED.test(a));
}
