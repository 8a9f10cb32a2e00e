import type { KubeConfig } from '@kubernetes/client-node';
import * as http from 'node:http';
import * as https from 'node:https';
import { proxyFor } from '../../project/network/proxy';
import { ApiError } from './api';
import { loadKubeconfig, loadPodAccount } from './kubeconfig';

const TIMEOUT_SECONDS = 45;

export interface Request {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: unknown;
  readonly timeoutSeconds?: number;
}

type Answer = { readonly status: number; readonly body: string };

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
    public config: KubeConfig,
    private readonly load: () => Promise<KubeConfig>,
  ) {}

  /** Fails within seconds if the context does not answer. */
  static open(context: string, kubeconfig?: string): Promise<Connection> {
    return Connection.answering(() => loadKubeconfig(context, kubeconfig));
  }

  static inCluster(): Promise<Connection> {
    return Connection.answering(loadPodAccount);
  }

  private static async answering(load: () => Promise<KubeConfig>): Promise<Connection> {
    const config = await load();
    const cluster = config.getCurrentCluster();
    const server = URL.parse(cluster?.server ?? '');
    // The client follows only `proxy-url`, for requests and for exec alike.
    if (cluster && server)
      config.clusters = [{ ...cluster, proxyUrl: cluster.proxyUrl || proxyFor(server) }];
    const connection = new Connection(config, load);
    await connection.send({ method: 'GET', path: '/api', timeoutSeconds: 10 });
    return connection;
  }

  get context(): string {
    return this.config.getCurrentContext();
  }

  /**
   * After a 401. The client keeps a plugin's token until its stated expiry, even once it is refused.
   * Only the users are read again, since the file may by now give this name to another cluster.
   */
  async renewCredentials(): Promise<void> {
    const { clusters, contexts } = this.config;
    // A pipe cannot be read twice, and the 401 then stands.
    const fresh = await this.load().catch(() => this.config);
    this.config = Object.assign(fresh, { clusters, contexts });
  }

  async send(request: Request): Promise<string> {
    const { status, body } = await this.exchangeLoggedIn(request).catch((error: unknown) => {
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

  /** A request that got a 401 has done nothing, so even a write may be repeated. */
  private async exchangeLoggedIn(request: Request): Promise<Answer> {
    const answer = await this.exchangeAfresh(request);
    if (answer.status !== 401) return answer;
    await this.renewCredentials();
    return this.exchangeAfresh(request);
  }

  /** The server closes idle connections, which shows only when one is used again. */
  private exchangeAfresh(request: Request): Promise<Answer> {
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

  private async exchange(request: Request): Promise<Answer> {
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
    if (options.agent instanceof https.Agent && !this.config.getCurrentCluster()?.proxyUrl) {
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
