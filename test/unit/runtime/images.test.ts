import { expect, test } from 'bun:test';
import { identify } from '../../../src/runtime/docker/images.ts';
import { fitsPlatform } from '../../../src/runtime/docker/platform.ts';
import { bundledImage, imageIdentity } from '../../../src/runtime/images.ts';

const contentOf = (Config, more = {}) =>
  identify({ Os: 'linux', Architecture: 'amd64', RootFS: { Layers: ['sha256:a'] }, Config, ...more }).content;
const SHELL = { Cmd: ['sh'], Env: ['PATH=/bin'] };

test("an image's content is what stored runs and bundles know it by, however an engine words it", () => {
  const wordy = { Hostname: '', Image: 'sha256:b', User: '', Volumes: null, Entrypoint: [], ...SHELL };
  const signed = { ...SHELL, Labels: { 'com.docker.compose.version': '2.40.1' } };
  for (const config of [SHELL, wordy, signed])
    expect(contentOf(config)).toBe('1a2bf746c2206f4ece038750b72a690274731e15f271d6390362eb0a477b5cf0');
});

test('another layer, setting or architecture is other content', () => {
  const contents = [
    contentOf(SHELL),
    ...[{ Cmd: ['bash'] }, { User: '1' }, { Labels: { a: 'b' } }, { Healthcheck: { Test: ['NONE'] } }].map((change) =>
      contentOf({ ...SHELL, ...change }),
    ),
    ...[{ Architecture: 'arm64' }, { RootFS: { Layers: ['sha256:c'] } }].map((change) => contentOf(SHELL, change)),
  ];
  expect(new Set(contents).size).toBe(contents.length);
});

test.each([
  ['linux/amd64', 'linux/x86_64', true],
  ['linux/amd64', 'AMD64', true],
  ['linux/amd64', 'linux', true],
  ['linux/arm64', 'linux/arm64/v8', true],
  ['linux/arm64/v8', 'linux/aarch64', true],
  ['linux/arm/v6', 'linux/arm/v7', true],
  ['linux/arm/v7', 'linux/arm/v6', false],
  ['linux/amd64', 'linux/arm64', false],
  ['windows/amd64', 'linux/amd64', false],
])('an image for %s serves for %s: %p', (actual, wanted, fits) => {
  expect(fitsPlatform(actual, wanted)).toBe(fits);
});

test('a bundle tells one name for two platforms apart, and one that did not still has its image', () => {
  const [own, other] = [{ name: 'db' }, { name: 'db', platform: 'linux/arm64' }];
  const images = { [imageIdentity(own, '/')]: 'own', [imageIdentity(other, '/')]: 'other' };
  expect([own, other].map((image) => bundledImage(image, { images, root: '/' }))).toEqual(['own', 'other']);
  expect(bundledImage(other, { images: { db: 'only' }, root: '/' })).toBe('only');
});
