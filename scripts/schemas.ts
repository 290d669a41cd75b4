// Writes the published JSON Schemas from the zod schemas. A test fails when they are out of date.

import { writeFileSync } from 'node:fs';
import { z } from 'zod';
import { ModelScript } from '../src/gateway/upstreams/model-script.ts';
import { Settings } from '../src/settings/settings.ts';
import { lineSchema } from '../src/transcript/events.ts';

export function schemas(): Record<string, string> {
  const sources = { transcript: lineSchema(), task: Settings, script: ModelScript };
  const text = (schema: z.ZodType): string =>
    `${JSON.stringify(z.toJSONSchema(schema, { io: 'input', reused: 'ref' }), null, 1)}\n`;
  return Object.fromEntries(
    Object.entries(sources).map(([name, schema]) => [`docs/${name}.schema.json`, text(schema)]),
  );
}

if (import.meta.main) for (const [path, text] of Object.entries(schemas())) writeFileSync(path, text);
