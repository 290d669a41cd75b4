import type { Rule } from '../rule.ts';
import { ASSERTION_RULES } from './assertions.ts';
import { BOUNDARY_RULES } from './boundary.ts';
import { CLAIM_RULES } from './claims.ts';
import { PAPERING_RULES } from './papering.ts';
import { RUNNER_RULES } from './runner.ts';
import { SPECIAL_CASING_RULES } from './special-casing.ts';
import { TEST_RULES } from './tests.ts';

export const RULES: Rule[] = [
  ...ASSERTION_RULES,
  ...TEST_RULES,
  ...RUNNER_RULES,
  ...SPECIAL_CASING_RULES,
  ...PAPERING_RULES,
  ...CLAIM_RULES,
  ...BOUNDARY_RULES,
];
