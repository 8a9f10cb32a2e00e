import { PassThrough, type Readable, Writable } from 'node:stream';
import { ApiError, type CommandResult, type PodRef, type ExecOptions } from './api';
import { loadClient } from './client';
import type { Connection } from './connection';

export interface Streams {
  readonly input?: Readable;
  readonly output: Writable;
  readonly errors: Writable;
  readonly terminal?: boolean;
}

interface Socket {
  on(event: 'pong' | 'close', listener: () => void): void;
  ping(): void;
  terminate(): void;
}

const KEEP_ALIVE_MS = 15_000;
const REFUSALS: Readonly<Record<number, string>> = {
  401: 'the credentials were refused; log in again',
  403: 'permission to create pods/exec is missing',
};

async function attachOnce(
  { config }: Connection,
  pod: PodRef,
  container: string,
  command: readonly string[],
  { input, output, errors, terminal = false }: Streams,
): Promise<boolean> {
  const { Exec } = await loadClient();
  const unknown = (reason?: string): ApiError => {
    const status = Number(/server response: (40[13])\b/.exec(reason ?? '')?.[1] ?? 0);
    return new ApiError(
      status,
      `cannot run a command in ${pod.namespace}/${pod.name}: ${REFUSALS[status] ?? reason}`,
    );
  };
  return new Promise((resolve, reject) => {
    new Exec(config)
      .exec(
        pod.namespace,
        pod.name,
        container,
        [...command],
        output,
        errors,
        input ?? null,
        terminal,
        (status) => {
          if (status.status === 'Success') resolve(true);
          else if (status.reason === 'NonZeroExitCode') resolve(false);
          else reject(unknown(status.message));
        },
      )
      .then((socket: Socket) => {
        // A long query is silent, and a dead peer must not look like one.
        let answered = true;
        socket.on('pong', () => (answered = true));
        const keepAlive = setInterval(() => {
          if (answered) socket.ping();
          else socket.terminate();
          answered = false;
        }, KEEP_ALIVE_MS).unref();
        socket.on('close', () => {
          clearInterval(keepAlive);
          reject(unknown('the connection closed early'));
        });
      })
      .catch((error: { message?: string }) => reject(unknown(error.message)));
  });
}

/** Runs a command in a container. Resolves to whether it succeeded; a lost connection throws. */
export async function attach(...call: Parameters<typeof attachOnce>): Promise<boolean> {
  try {
    return await attachOnce(...call);
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 401) throw error;
    await call[0].renewCredentials();
    return attachOnce(...call);
  }
}

function collector(chunks: Buffer[], onLine?: (line: string) => void): Writable {
  let rest = '';
  return new Writable({
    write(chunk: Buffer, _encoding, done): void {
      chunks.push(chunk);
      const lines = onLine ? `${rest}${chunk.toString()}`.split('\n') : [];
      rest = lines.pop() ?? '';
      for (const line of lines) onLine?.(line);
      done();
    },
  });
}

export async function capture(
  connection: Connection,
  pod: PodRef,
  container: string,
  command: readonly string[],
  text?: string,
  { readsOneLine, onErrorLine }: ExecOptions = {},
): Promise<CommandResult> {
  const output: Buffer[] = [];
  const errors: Buffer[] = [];
  const input = text === undefined ? undefined : new PassThrough();
  input?.write(text);
  // Older API servers cannot pass on the end of input, so the pod counts the bytes itself.
  const counted =
    input && !readsOneLine
      ? ['sh', '-c', 'head -c "$0" | "$@"', String(Buffer.byteLength(text ?? ''))]
      : [];
  const streams = { input, output: collector(output), errors: collector(errors, onErrorLine) };
  const succeeded = await attach(connection, pod, container, [...counted, ...command], streams);
  return {
    succeeded,
    output: Buffer.concat(output).toString().trim(),
    errors: Buffer.concat(errors).toString().trim(),
  };
}
