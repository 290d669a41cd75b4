import * as http from 'node:http';
import * as https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { Exec, KubeConfig } from '@kubernetes/client-node';
import { pause, within } from '../../lib/async.ts';
import { codeOf, InputError, messageOf, SystemError } from '../../lib/errors.ts';
import { isRecord, tryParse } from '../../lib/json.ts';
import { didYouMean } from '../../lib/suggest.ts';

const PATIENCE_MS = 60_000;
const QUOTA_POLL_MS = { first: 200, longest: 5000 };
const MAX_CONNECTIONS = 32;

export type Kind = 'pods' | 'secrets' | 'networkpolicies';

/** The API server said no. */
export class ClusterError extends SystemError {
  readonly status: number;

  constructor(status: number, message: string) {
    const isRights = status === 401 || /cannot \w+ resource/.test(message);
    super(
      `Kubernetes refused: ${message}${isRights ? '\nCheck your login, and that it has the role in docs/kubernetes.md.' : ''}`,
    );
    this.status = status;
  }
}

export function unlessGone(error: unknown): undefined {
  if (error instanceof ClusterError && error.status === 404) return undefined;
  throw error;
}

function loadConfig(context: string | undefined): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromDefault();
  } catch (error) {
    throw new InputError(`Cannot read your kubeconfig: ${messageOf(error)}. Check KUBECONFIG.`);
  }
  const names = config.getContexts().map(({ name }) => name);
  // With no kubeconfig at all, the library makes up a cluster on localhost.
  if (config.getCurrentContext() === 'loaded-context')
    throw new InputError('There is no kubeconfig. Set KUBECONFIG, or write ~/.kube/config.');
  const chosen = context ?? config.getCurrentContext() ?? '';
  if (!names.includes(chosen))
    throw new InputError(
      `Your kubeconfig has no context "${chosen}". ${didYouMean(chosen, names)} Name one with --context.`,
    );
  config.setCurrentContext(chosen);
  return config;
}

/** One namespace of a cluster. */
export class Cluster {
  readonly namespace: string;
  readonly server: string;
  readonly exec: Exec;
  readonly #config: KubeConfig;
  #agent: { certificate: string; agent: http.Agent } | undefined;

  constructor({ context, namespace }: { context?: string; namespace?: string }) {
    const config = loadConfig(context);
    this.#config = config;
    this.namespace = namespace ?? config.getContextObject(config.getCurrentContext())?.namespace ?? 'default';
    if (!/^[a-z\d-]{1,63}$/.test(this.namespace))
      throw new InputError(`"${this.namespace}" cannot be the name of a namespace.`);
    this.server = config.getCurrentCluster()?.server.replace(/\/$/, '') ?? '';
    this.exec = new Exec(config);
  }

  /** `rest` follows the kind in the path. */
  async call<T>(method: string, kind: Kind, rest = '', body?: object): Promise<T> {
    const group = kind === 'networkpolicies' ? 'apis/networking.k8s.io/v1' : 'api/v1';
    return JSON.parse(String(await this.send(method, `/${group}/namespaces/${this.namespace}/${kind}${rest}`, body)));
  }

  /** Waits without a limit for room under the namespace's quota. */
  async create<T>(kind: Kind, body: object, signal: AbortSignal, waiting: (why: string) => void): Promise<T> {
    let told = false;
    for (let wait = QUOTA_POLL_MS.first; ; wait = Math.min(QUOTA_POLL_MS.longest, wait * 1.4)) {
      try {
        return await this.call<T>('POST', kind, '', body);
      } catch (error) {
        const [why] =
          (error instanceof ClusterError && error.message.match(/exceeded quota.*|.*resourcequotas.*/)) || [];
        if (!why) throw error;
        if (!told) waiting(why);
        told = true;
      }
      await pause(wait, signal);
    }
  }

  /** The library's own requests go through undici, which under Bun ignores the cluster's certificates. */
  async send(method: string, path: string, body?: object): Promise<Buffer> {
    const type = method === 'PATCH' ? 'application/strategic-merge-patch+json' : 'application/json';
    const exchange = async (): Promise<[number, Buffer]> => {
      const options = await this.#options();
      const headers = { ...options.headers, 'content-type': type };
      const response = await new Promise<http.IncomingMessage>((resolve, reject) =>
        (this.server.startsWith('https:') ? https : http)
          .request(this.server + path, { ...options, method, headers }, resolve)
          .on('error', reject)
          .end(body && JSON.stringify(body)),
      );
      return [response.statusCode ?? 0, await buffer(response)];
    };
    const [status, content] = await within(PATIENCE_MS, exchange(), () =>
      Promise.reject(new Error('no answer in time')),
    ).catch((error) => {
      throw new SystemError(
        `No Kubernetes cluster answers at ${this.server} (${codeOf(error) ?? messageOf(error)}). Check --context, and your connection.`,
      );
    });
    if (status < 300) return content;
    const answer = tryParse(String(content));
    throw new ClusterError(status, isRecord(answer) ? String(answer.message) : `status ${status}`);
  }

  /** Credentials are taken anew each time, as they expire. Connections are kept for as long as the certificate is the same. */
  async #options(): Promise<https.RequestOptions> {
    const options: https.RequestOptions = {};
    await this.#config.applyToHTTPSOptions(options);
    const certificate = String(options.cert);
    if (this.#agent?.certificate !== certificate && options.agent instanceof http.Agent)
      this.#agent = {
        certificate,
        agent: Object.assign(options.agent, { keepAlive: true, maxSockets: MAX_CONNECTIONS }),
      };
    return { ...options, agent: this.#agent?.agent ?? options.agent };
  }
}
