import { expect, test } from 'bun:test';
import { mountedFiles } from '../../../src/runtime/docker/mounts.ts';

test('a link is never mounted as a single file, as the engine would follow it on its host', () => {
  const mounted = (mode) =>
    mountedFiles({
      compose: { services: { app: { volumes: [{ type: 'volume', source: 'site', target: '/w' }] } } },
      copies: [{ service: 'app', target: '/w/inner', files: { folders: [], files: [{ path: 'file', mode }] } }],
    });
  expect(mounted('file').size).toBe(1);
  expect(() => mounted('link')).toThrow('symbolic link');
});
