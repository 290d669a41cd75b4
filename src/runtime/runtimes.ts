// The one place that knows which runtimes there are. Each is loaded only when it is chosen.

import { InputError } from '../lib/errors.ts';
import type { Store } from '../store/store.ts';
import type { RuntimeChoice } from './choice.ts';
import { type ImageStore, isOwnImage, wantedImages } from './images.ts';
import { fitInPod } from './kubernetes/fit.ts';
import { readPushed } from './kubernetes/pushed.ts';
import type { Fit, Fitted, Runtime } from './sandbox.ts';

/** Loads Docker's client now, to be called before a wait for something else. */
export function preloadRuntime({ runtime }: RuntimeChoice): void {
  if (runtime !== 'kubernetes') setTimeout(() => import('./docker/runtime.ts').catch(() => {}));
}

export async function openRuntime(choice: RuntimeChoice, store: Store): Promise<Runtime> {
  if (choice.runtime === 'kubernetes')
    return (await import('./kubernetes/runtime.ts')).kubernetesRuntime(choice, store);
  if (choice.context || choice.namespace || choice.policyOnly)
    throw new InputError(
      '--context, --namespace and --policy-only need --runtime kubernetes. For a Docker context, set DOCKER_CONTEXT.',
    );
  return (await import('./docker/runtime.ts')).dockerRuntime(choice);
}

/** What the chosen runtime cannot express of a sealed project. It asks no cluster. With no `folder`, images are left aside. */
export async function fitOf(
  sealed: Fitted,
  folder: string | undefined,
  choice: RuntimeChoice,
  store: Store,
): Promise<Fit> {
  if (choice.runtime !== 'kubernetes') return { changes: [], refusals: [] };
  const fit = fitInPod(sealed);
  const { images } = readPushed(store);
  const unpushed = folder ? wantedImages(sealed.compose, folder).filter(({ name }) => !images[name]) : [];
  const local =
    unpushed.length > 0 ? await (await import('./docker/push.ts')).onlyOnEngine(unpushed.map(({ name }) => name)) : [];
  for (const { service, name, build } of unpushed) {
    if (!isOwnImage(name) && !local.includes(name)) continue;
    const reason = `${build ? 'the image that it builds' : name} exists only on this machine`;
    fit.refusals.push({
      service,
      attribute: build ? 'build' : 'image',
      reason,
      wayOut: 'Run "belljar push TASK --repository REGISTRY/NAME" first.',
    });
  }
  return fit;
}

export const openImageStore = async (): Promise<ImageStore> => (await import('./docker/transfer.ts')).dockerImages();
