import type { KubeConfig } from '@kubernetes/client-node';
import { existsSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { suggest, UserError } from '../../core/problem';
import { ApiError } from './api';

const ACCOUNT_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';
const TIMEOUT_SECONDS = 45;

export interface Request {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: unknown;
  readonly timeoutSeconds?: number;
}

const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim().slice(0, 400);

function statusMessage(body: string): string | undefined {
  try {
    const status = JSON.parse(body) as { kind?: string; message?: string };
    return status.kind === 'Status' ? status.message : undefined;
  } catch {
    // What the API server itself answers for a kind that is not installed.
    return body.trim() === '404 page not found' ? body.trim() : undefined;
  }
}

/** Plain HTTP to one context. The client's typed layer is avoided, since it renames fields. */
export class Connection {
  private agent?: https.Agent;

  private constructor(
    readonly config: KubeConfig,
    readonly context: string,
  ) {}

  /** Never falls back to the current context. Fails within seconds if this one does not answer. */
  static async open(context: string): Promise<Connection> {
    const { KubeConfig } = await import('@kubernetes/client-node');
    const config = new KubeConfig();
    try {
      config.loadFromDefault();
    } catch (error) {
      // The client reads fields of whatever the file holds, even of nothing.
      const why =
        error instanceof TypeError
          ? 'it is empty or is no kubeconfig; check KUBECONFIG'
          : (error as Error).message.split('\n')[0];
      throw new UserError(`cannot read the kubeconfig: ${why}`);
    }
    // Without any kubeconfig, the client makes up a context that leads to localhost.
    const known = config.contexts
      .map(({ name }) => name)
      .filter((name) => name !== 'loaded-context');
    if (!known.includes(context)) {
      const fix = known.length > 0 ? suggest(context, known) : 'it has none, so check KUBECONFIG';
      throw new UserError(`target.context: "${context}" is not in the kubeconfig; ${fix}`);
    }
    config.setCurrentContext(context);
    return Connection.answering(config);
  }

  /** As the service account of the pod that this runs in. No kubeconfig is read. */
  static async inCluster(): Promise<Connection> {
    if (!process.env.KUBERNETES_SERVICE_HOST || !existsSync(ACCOUNT_TOKEN)) {
      throw new UserError('found no service account; run this in a pod that mounts its token');
    }
    const { KubeConfig } = await import('@kubernetes/client-node');
    const config = new KubeConfig();
    config.loadFromCluster();
    return Connection.answering(config);
  }

  private static async answering(config: KubeConfig): Promise<Connection> {
    const connection = new Connection(config, config.getCurrentContext());
    await connection.send({ method: 'GET', path: '/api', timeoutSeconds: 10 });
    return connection;
  }

  async send(request: Request): Promise<string> {
    const { status, body } = await this.exchangeAfresh(request).catch((error: unknown) => {
      if (error instanceof ApiError) throw error;
      const { name, message, code } = error as NodeJS.ErrnoException;
      const why =
        name === 'AbortError'
          ? `no answer in ${request.timeoutSeconds ?? TIMEOUT_SECONDS} s`
          : oneLine(message) || code;
      throw new ApiError(0, `context "${this.context}" cannot be reached: ${why}`);
    });
    if (status < 300) return body;
    const message = statusMessage(body);
    const fix = status === 401 ? '; log in again' : '';
    // A 404 from a proxy in between says nothing about the object.
    const code = status === 404 && message === undefined ? 502 : status;
    throw new ApiError(code, `context "${this.context}": ${message ?? `HTTP ${status}`}${fix}`);
  }

  /** The server closes idle connections, which shows only when one is used again. */
  private exchangeAfresh(request: Request): Promise<{ status: number; body: string }> {
    return this.exchange(request).catch((error: NodeJS.ErrnoException) => {
      const stale = error.code === 'ECONNRESET' || error.code === 'EPIPE';
      // A write may have landed, so only its caller can decide to repeat it.
      if (!stale || request.method !== 'GET') throw error;
      this.agent = undefined;
      return this.exchange(request);
    });
  }

  /** A failure counts as passing, since a credential plugin has a network of its own to lose. */
  private async addCredentials(options: https.RequestOptions): Promise<void> {
    try {
      await this.config.applyToHTTPSOptions(options);
    } catch (error) {
      const { name, message } = error as Error;
      const plugin = (this.config.getCurrentUser()?.exec as { command?: string })?.command;
      // The parser's message would quote what the plugin printed, which may be a token.
      const isGarbled = name === 'SyntaxError' || name === 'TypeError';
      const why = isGarbled ? 'it gave no credential' : oneLine(message) || 'no reason given';
      const fault = plugin
        ? `its credential plugin "${plugin}" failed (${why}); log in again`
        : `its entry in the kubeconfig cannot be used (${why})`;
      throw new ApiError(0, `context "${this.context}": ${fault}`);
    }
  }

  private async exchange(request: Request): Promise<{ status: number; body: string }> {
    const { method, path, query = {}, body, timeoutSeconds = TIMEOUT_SECONDS } = request;
    const url = new URL(`${this.config.getCurrentCluster()?.server.replace(/\/$/, '')}${path}`);
    for (const [key, value] of Object.entries(query)) if (value) url.searchParams.set(key, value);

    const payload = body === undefined ? '' : JSON.stringify(body);
    const headers = {
      'Content-Type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
      'Content-Length': Buffer.byteLength(payload),
    };
    const options: https.RequestOptions = { method, headers };
    await this.addCredentials(options);
    if (options.agent instanceof https.Agent) {
      // The client makes a new agent, and so a new TLS handshake, for every request.
      const { ca, rejectUnauthorized, servername } = options.agent.options;
      options.agent = this.agent ??= new https.Agent({
        ca,
        rejectUnauthorized,
        servername,
        keepAlive: true,
      });
    }
    options.signal = AbortSignal.timeout(timeoutSeconds * 1000);

    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      const transport = url.protocol === 'http:' ? http : https;
      transport.request(url, options, resolve).on('error', reject).end(payload);
    });
    const chunks = (await response.toArray()) as Buffer[];
    return { status: response.statusCode ?? 0, body: Buffer.concat(chunks).toString() };
  }
}
