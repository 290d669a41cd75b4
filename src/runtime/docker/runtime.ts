import type { Runtime } from '../sandbox.ts';
import { collect } from './cleanup.ts';
import { connect } from './engine.ts';
import { findImage, missingImages, prepareImages } from './images.ts';
import { DockerSandbox } from './sandbox.ts';

export async function dockerRuntime(): Promise<Runtime> {
  const engine = await connect();
  return {
    name: `Docker ${engine.version} at ${engine.endpoint.host}`,
    platform: engine.platform,
    prepareImages: (compose, options) => prepareImages(engine, compose, options),
    missingImages: (compose, folder) => missingImages(engine, compose, folder),
    findImage: (reference) => findImage(engine, reference),
    sandbox: (spec) => new DockerSandbox(engine, spec),
    collect: () => collect(engine),
  };
}
