import type { Endpoint } from '../../charts/plans/replica-plan';
import { KINDS } from '../../core/manifest';
import { UserError } from '../../core/problem';
import { dispatcherFor } from '../../project/network/proxy';
import type { Secret } from '../../upstream/kubernetes/objects';
import { ref } from '../kubernetes/api';
import { secretValues } from '../kubernetes/live-objects';
import type { Session } from '../session/session';

export interface EndpointRequest {
  readonly method: 'GET' | 'POST';
  /** Added to the path of the endpoint's URL, whose query stays. */
  readonly path?: string;
  /** Sent as JSON. */
  readonly body?: unknown;
}

interface EndpointLimits {
  /** For the whole call, so that an answer that trickles in ends too. */
  readonly seconds: number;
  readonly bytes: number;
}

const LIMITS: EndpointLimits = { seconds: 30, bytes: 16 * 2 ** 20 };

/** Names only the origin: a webhook's path and query, and any body, may be secret. */
export class EndpointError extends UserError {
  constructor(
    /** The HTTP status, or 0 when no whole answer came. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

async function credentials(
  { api }: Pick<Session, 'api'>,
  { secret }: Endpoint,
  url: URL,
): Promise<{ authorization?: string; cert?: string; key?: string; ca?: string }> {
  if (!secret) return {};
  const where = `the Secret ${secret.namespace}/${secret.name}, for ${url.origin},`;
  const keys = 'any of "authorization", "tls.crt" with "tls.key", and "ca.crt"';
  const found = await api.get<Secret>(ref(KINDS.secret, secret.name, secret.namespace));
  if (!found) throw new UserError(`${where} does not exist; create it with ${keys}`);
  const { authorization, 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca } = secretValues(found);
  if (!cert !== !key || !(authorization || cert || ca)) {
    throw new UserError(`${where} lacks a key; give it ${keys}`);
  }
  if (cert && url.protocol !== 'https:') {
    throw new UserError(`${where} holds a certificate, which http cannot present; use https`);
  }
  // A Secret made from a file usually ends in a newline, which no header may hold.
  return { authorization: authorization?.trim(), cert, key, ca };
}

function adviceFor(status: number): string {
  if (status >= 300 && status < 400) return '; redirects are not followed, so give the final URL';
  return status === 401 || status === 403 ? '; check the credentials in its Secret' : '';
}

/** Returns the body of a 2xx answer. */
export async function callEndpoint(
  session: Pick<Session, 'api'>,
  endpoint: Endpoint,
  { method, path, body }: EndpointRequest,
  limits: EndpointLimits = LIMITS,
): Promise<string> {
  const url = new URL(endpoint.url);
  if (path) url.pathname = `${url.pathname.replace(/\/+$/, '')}/${path.replace(/^\/+/, '')}`;
  const { authorization, ...tls } = await credentials(session, endpoint, url);
  const headers = {
    accept: 'application/json',
    ...(body !== undefined && { 'content-type': 'application/json' }),
    ...(authorization && { authorization }),
  };
  const signal = AbortSignal.timeout(limits.seconds * 1000);
  const client = await dispatcherFor(url, { connect: tls, maxResponseSize: limits.bytes });
  try {
    const { statusCode: status, body: answer } = await client.request({
      origin: url.origin,
      method,
      path: url.pathname + url.search,
      headers,
      body: JSON.stringify(body),
      signal,
    });
    if (status >= 200 && status < 300) return await answer.text();
    throw new EndpointError(status, `${url.origin} answered ${status}${adviceFor(status)}`);
  } catch (error) {
    if (error instanceof EndpointError) throw error;
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'UND_ERR_RES_EXCEEDED_MAX_SIZE') {
      throw new EndpointError(0, `${url.origin} sent more than ${limits.bytes} bytes`);
    }
    const cause = signal.aborted ? `in ${limits.seconds} s` : `(${code ?? 'no reason given'})`;
    throw new EndpointError(0, `${url.origin} gave no whole answer ${cause}`);
  } finally {
    await client.destroy();
  }
}
