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
/** About half a minute in all, unless the server names its own waits. */
const RETRIES = { count: 9, firstMs: 250, longestMs: 5000, longestAskedMs: 30_000 };
const DROPPED = /^(ECONNRESET|ECONNABORTED|EPIPE|ERR_STREAM_PREMATURE_CLOSE)$/;
const UNREACHABLE = /^(ECONNREFUSED|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|EAI_AGAIN)$/;

export type Kind = 'pods' | 'secrets' | 'networkpolicies';

/** Sending one of these twice does what sending it once does. belljar's one patch adds a container by its name. */
type Repeatable = 'GET' | 'DELETE' | 'PATCH';
type Named = { metadata?: { name?: string } };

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

/** What became of one request. After a failure that is `passing`, the same may work a moment later. */
type Attempt =
  | { content: Buffer }
  | { error: SystemError; passing: boolean /** The server may have acted on it. */; inDoubt: boolean; waitMs?: number };

export function unlessGone(error: unknown): undefined {
  if (error instanceof ClusterError && error.status === 404) return undefined;
  throw error;
}

const tooLate = (): Promise<never> => Promise.reject(new Error('no answer in time'));

async function withRetries(attempt: () => Promise<Attempt>, signal?: AbortSignal): Promise<Buffer> {
  for (let tried = 0; ; tried++) {
    const result = await attempt();
    if ('content' in result) return result.content;
    if (!result.passing || tried === RETRIES.count) throw result.error;
    const waitMs = result.waitMs ?? Math.min(RETRIES.longestMs, RETRIES.firstMs * 2 ** tried);
    // Hundreds of runs that were refused together must not all come back together.
    await pause(waitMs * (1 + Math.random() / 4), signal);
  }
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
  #hasAnswered = false;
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

  #path(kind: Kind, rest = ''): string {
    const group = kind === 'networkpolicies' ? 'apis/networking.k8s.io/v1' : 'api/v1';
    return `/${group}/namespaces/${this.namespace}/${kind}${rest}`;
  }

  /** `rest` follows the kind in the path. */
  async call<T>(method: Repeatable, kind: Kind, rest = '', body?: object): Promise<T> {
    return JSON.parse(String(await this.send(method, this.#path(kind, rest), body)));
  }

  send(method: Repeatable, path: string, body?: object): Promise<Buffer> {
    return withRetries(() => this.#attempt(method, path, body));
  }

  /** Waits without a limit for room under the namespace's quota. */
  async create<T>(kind: Kind, body: Named, signal: AbortSignal, waiting: (why: string) => void): Promise<T> {
    let told = false;
    for (let wait = QUOTA_POLL_MS.first; ; wait = Math.min(QUOTA_POLL_MS.longest, wait * 1.4)) {
      try {
        return JSON.parse(String(await this.#createOnce(kind, body, signal)));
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

  /**
   * A request that got no answer may have made the object, which would then hold its own place in the quota. Its name is
   * this run's alone. A pod may be running, so it is looked up. The role cannot get the others, so they are made anew.
   */
  #createOnce(kind: Kind, body: Named, signal: AbortSignal): Promise<Buffer> {
    let inDoubt = false;
    return withRetries(async () => {
      if (inDoubt) {
        const method = kind === 'pods' ? 'GET' : 'DELETE';
        const earlier = await this.send(method, this.#path(kind, `/${body.metadata?.name}`)).catch(unlessGone);
        if (earlier && kind === 'pods') return { content: earlier };
      }
      const result = await this.#attempt('POST', this.#path(kind), body);
      if ('content' in result) return result;
      const cameLate = inDoubt && result.error instanceof ClusterError && result.error.status === 409;
      inDoubt ||= result.inDoubt;
      return { ...result, passing: result.passing || cameLate };
    }, signal);
  }

  /** The library's own requests go through undici, which under Bun ignores the cluster's certificates. */
  async #attempt(method: string, path: string, body?: object): Promise<Attempt> {
    const type = method === 'PATCH' ? 'application/strategic-merge-patch+json' : 'application/json';
    const options = await this.#options();
    const exchange = async (): Promise<[http.IncomingMessage, Buffer]> => {
      const headers = { ...options.headers, 'content-type': type };
      const response = await new Promise<http.IncomingMessage>((resolve, reject) =>
        (this.server.startsWith('https:') ? https : http)
          .request(this.server + path, { ...options, method, headers }, resolve)
          .on('error', reject)
          .end(body && JSON.stringify(body)),
      );
      return [response, await buffer(response)];
    };
    try {
      const [{ statusCode: status = 0, headers }, content] = await within(PATIENCE_MS, exchange(), tooLate);
      this.#hasAnswered = true;
      if (status < 300) return { content };
      const answer = tryParse(String(content));
      const inDoubt = [502, 503, 504].includes(status);
      const askedMs = Number(headers['retry-after']) * 1000;
      return {
        error: new ClusterError(status, isRecord(answer) ? String(answer.message) : `status ${status}`),
        passing: status === 429 || inDoubt,
        inDoubt,
        waitMs: askedMs >= 0 ? Math.min(askedMs, RETRIES.longestAskedMs) : undefined,
      };
    } catch (error) {
      const why = String(codeOf(error) ?? messageOf(error));
      return {
        error: new SystemError(
          `No Kubernetes cluster answers at ${this.server} (${why}). Check --context, and your connection.`,
        ),
        // A cluster that has never answered is more likely the wrong one, and the user should hear that at once.
        passing: DROPPED.test(why) || (this.#hasAnswered && UNREACHABLE.test(why)),
        inDoubt: true,
      };
    }
  }

  #noCredentials(error: unknown): SystemError {
    const user = this.#config.getCurrentUser();
    const { command, installHint = '' } = user?.exec ?? user?.authProvider?.config?.exec ?? {};
    if (!command)
      return new SystemError(
        `Cannot get the credentials of the context "${this.#config.getCurrentContext()}": ${messageOf(error)}. Check your kubeconfig.`,
      );
    const plugin = `The credential plugin "${command}" of the kubeconfig's user "${user?.name}"`;
    if (codeOf(error) === 'ENOENT')
      return new SystemError(`${plugin} is not installed. ${installHint || 'Install it, or put it on your PATH.'}`);
    // A parser's message would quote the output, which may be a token.
    const isUnreadable = error instanceof SyntaxError || error instanceof TypeError;
    const why = isUnreadable ? 'its output is not an ExecCredential' : messageOf(error).trim() || 'it gave no reason';
    return new SystemError(`${plugin} failed: ${why}\nLog in again, and check that "kubectl get pods" works.`);
  }

  /** Credentials are taken anew each time, as they expire. Connections are kept for as long as the certificate is the same. */
  async #options(): Promise<https.RequestOptions> {
    const options: https.RequestOptions = {};
    await within(PATIENCE_MS, this.#config.applyToHTTPSOptions(options), tooLate).catch((error) => {
      throw this.#noCredentials(error);
    });
    const certificate = String(options.cert);
    if (this.#agent?.certificate !== certificate && options.agent instanceof http.Agent)
      this.#agent = {
        certificate,
        agent: Object.assign(options.agent, { keepAlive: true, maxSockets: MAX_CONNECTIONS }),
      };
    return { ...options, agent: this.#agent?.agent ?? options.agent };
  }
}
