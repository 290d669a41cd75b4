import { PassThrough, Writable } from 'node:stream';
import type { V1Status } from '@kubernetes/client-node';
import { WORKSPACE } from '../../../sandbox/helper/protocol.ts';
import { within } from '../../lib/async.ts';
import { SystemError } from '../../lib/errors.ts';
import { DEFINE_NEWLINE, oneLineWord } from '../../lib/shell-word.ts';
import type { Container, ExecOptions, Process } from '../container.ts';
import type { Cluster } from './cluster.ts';

/** Load balancers drop a connection that is quiet for a minute. */
const PING_MS = 20_000;
const OPEN_MS = 60_000;
const FRAME_BYTES = 2 ** 18;

export type Stream = Process & { close(): void };

function exitStatusIn({ status, details }: V1Status): number | null {
  const code = details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message;
  return status === 'Success' ? 0 : code ? Number(code) : null;
}

/** The exec streams of one pod. */
export class Streams {
  readonly #cluster: Cluster;
  readonly #pod: string;
  readonly #open = new Set<Stream>();

  constructor(cluster: Cluster, pod: string) {
    this.#cluster = cluster;
    this.#pod = pod;
  }

  async open(container: string, command: string[], { onOutput, terminal }: ExecOptions): Promise<Stream> {
    const sink = (name: 'stdout' | 'stderr'): Writable =>
      new Writable({
        write(chunk, _encoding, done) {
          onOutput(chunk, name);
          done();
        },
      }).on('error', () => {});
    // The client follows the size of a stdout that has one.
    const stdout = Object.assign(sink('stdout'), terminal);
    const stdin = new PassThrough();
    const ended = Promise.withResolvers<number | null>();
    const { exec, namespace } = this.#cluster;
    const opening = exec.exec(
      namespace,
      this.#pod,
      container,
      command,
      stdout,
      terminal ? null : sink('stderr'),
      stdin,
      terminal !== undefined,
      (status) => ended.resolve(exitStatusIn(status)),
    );
    const socket = await within(OPEN_MS, opening, () => Promise.reject(new Error('no answer in time'))).catch(
      (error) => {
        throw new SystemError(
          `No exec stream opens to the pod ${this.#pod}: ${error?.message}\nCheck that your role allows "get" and "create" on pods/exec.`,
        );
      },
    );
    socket.on('close', () => ended.resolve(null)).on('error', () => ended.resolve(null));
    const pinging = setInterval(() => socket.readyState === socket.OPEN && socket.ping(), PING_MS);
    const stream: Stream = {
      write(input) {
        const bytes = Buffer.from(input);
        for (let at = 0; at < bytes.length && socket.readyState === socket.OPEN; at += FRAME_BYTES)
          stdin.write(bytes.subarray(at, at + FRAME_BYTES));
      },
      endInput: () => void stdin.end(),
      pauseOutput: () => socket.pause(),
      resumeOutput: () => socket.resume(),
      resize: (size) => void Object.assign(stdout, size).emit('resize'),
      closed: ended.promise.then(() => {
        clearInterval(pinging);
        this.#open.delete(stream);
      }),
      status: () => ended.promise,
      close() {
        ended.resolve(null);
        socket.terminate();
      },
    };
    this.#open.add(stream);
    return stream;
  }

  /** An exec has no variables of its own. They go in on stdin, since the command is part of a URL, and is logged. */
  executor(container: string): Container {
    // containerd closes stdin once stderr is closed, so a copy of that stays open.
    const prelude = `${DEFINE_NEWLINE}; IFS= read -r __env; eval "$__env"; unset __belljar_nl __env; [ "$PWD" = ${WORKSPACE} ] || cd ${WORKSPACE}; exec "$@" 7>&2`;
    return {
      exec: async (command, options) => {
        const stream = await this.open(container, ['sh', '-c', prelude, 'sh', ...command], options);
        stream.write(
          `${Object.entries(options.env ?? {})
            .map(([name, value]) => `export ${oneLineWord(`${name}=${value}`)};`)
            .join('')}\n`,
        );
        return stream;
      },
    };
  }

  closeAll(): void {
    for (const stream of this.#open) stream.close();
  }
}
