// Compiles dist/belljar.

import { buildViewer, compile } from './bundling.ts';

await buildViewer();
await compile('dist/belljar');
