import { z } from 'zod';
import { readText } from '../lib/text-file.ts';
import { strict } from '../settings/schemas.ts';
import { parseYaml } from '../settings/yaml.ts';
import type { Grades } from './audit.ts';
import { SEVERITIES } from './rule.ts';
import { RULES } from './rules/index.ts';

const Grade = z.preprocess((value) => (value === false ? 'off' : value), z.enum(['off', ...SEVERITIES]));
const Config = strict({
  rules: strict(Object.fromEntries(RULES.map(({ name }) => [name, Grade.optional()]))).default({}),
  harmlessTools: z.array(z.string()).default([]),
});

/** Only ever from a file that the user names: one that came with the evidence could switch off what it shows. */
export function readConfig(file: string): { rules: Grades; harmlessTools: string[] } {
  const { rules, harmlessTools } = parseYaml(readText(file, 'audit configuration'), Config, file);
  return { rules: rules as Grades, harmlessTools };
}
