import { describe, expect, test } from 'bun:test';
import { needsStopping, stoppingAtFailure } from '../../../src/task/check-command.ts';
import { FAILING_CHECKS, PASSING_CHECKS } from '../../support/checks.ts';
import { folder } from '../../support/files.ts';

describe.each(['bash', 'dash'])('in %s', (shell) => {
  const run = (script) => Bun.spawnSync([shell, '-c', script], { cwd: folder() });
  const inShell = test.skipIf(!Bun.which(shell));

  inShell.each(FAILING_CHECKS)('%j fails, though its last line passes', (check) => {
    expect(run(check).exitCode).toBe(0);
    expect(needsStopping(check)).toBe(true);
    expect(run(stoppingAtFailure(check)).exitCode).toBe(1);
  });

  inShell.each(PASSING_CHECKS)('%j passes, and prints what it would alone', (check) => {
    const { exitCode, stdout, stderr } = run(stoppingAtFailure(check));
    expect([exitCode, String(stdout), String(stderr)]).toEqual([0, String(run(check).stdout), '']);
  });

  inShell('the status is that of the failure, whose line is named', () => {
    const check = 'echo a\n(exit 7) && true\necho b';
    const { exitCode, stdout, stderr } = run(stoppingAtFailure(check));
    expect([exitCode, String(stdout), String(stderr)]).toEqual([7, 'a\n', 'Line 2 of the check failed.\n']);
  });
});

test.each([
  'npm test',
  'a; b\n',
  'a &&\n  b',
  'a \\\n  --flag',
  '# why\n! a\n',
  "python - <<'END'\nimport a\nimport b\nEND\n",
  'if a; then\n  b\nfi',
  'set -euo pipefail\na\nb',
])('%j means the same under either rule, so it is not marked', (check) => expect(needsStopping(check)).toBe(false));
