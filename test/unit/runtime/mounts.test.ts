import { expect, test } from 'bun:test';
import { IDLE } from '../../../src/compose/agent.ts';
import { mountedFiles } from '../../../src/runtime/docker/mounts.ts';
import { needsFilesToStart } from '../../../src/runtime/docker/populate.ts';

test('a link is never mounted as a single file, as the engine would follow it on its host', () => {
  const mounted = (mode) =>
    mountedFiles({
      compose: { services: { app: { volumes: [{ type: 'volume', source: 'site', target: '/w' }] } } },
      copies: [{ service: 'app', target: '/w/inner', files: { folders: [], files: [{ path: 'file', mode }] } }],
    });
  expect(mounted('file').size).toBe(1);
  expect(() => mounted('link')).toThrow('symbolic link');
});

test('containers start before the files are in only where none of them could tell', () => {
  const workspace = { type: 'volume', source: 'belljar-workspace', target: '/workspace' };
  const needs = ({ agent, app = {}, copies = [] }) =>
    needsFilesToStart({
      agent: 'agent',
      compose: { services: { agent: { entrypoint: IDLE, volumes: [workspace], ...agent }, app } },
      copies,
    });
  expect(needs({ app: { volumes: [{ type: 'volume', source: 'data', target: '/data' }] } })).toBe(false);
  for (const noticing of [
    { app: { volumes: [workspace] } },
    { app: { volumes_from: ['agent'] } },
    { agent: { entrypoint: ['./start'] } },
    { agent: { tmpfs: ['/workspace/cache'] } },
    { copies: [{ service: 'app', target: '/site' }] },
  ])
    expect(needs(noticing)).toBe(true);
});
