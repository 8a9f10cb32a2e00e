import { Client } from 'minio';
import * as http from 'node:http';
import * as https from 'node:https';
import type { SnapshotFolder } from '../../../upstream/etcd/etcd-manifest';

/** The operator's default too. */
export const DEFAULT_REGION = 'us-east-1';
const SILENCE_SECONDS = 60;

export interface S3Keys {
  readonly accessKey: string;
  readonly secretKey: string;
}

/** minio sets no timeout, and would wait for ever on a store that drops packets. */
function impatient(transport: typeof http | typeof https): Pick<typeof http, 'request'> {
  const request = (
    options: https.RequestOptions,
    onResponse: (response: http.IncomingMessage) => void,
  ): http.ClientRequest => {
    const sent = transport.request({ ...options, timeout: SILENCE_SECONDS * 1000 }, onResponse);
    return sent.on('timeout', () => sent.destroy(new Error(`silent for ${SILENCE_SECONDS} s`)));
  };
  return { request: request as typeof http.request };
}

export function s3Client(folder: SnapshotFolder, keys: S3Keys): Client {
  const { protocol, hostname, port, pathname } = new URL(folder.endpoint);
  if (!/^https?:$/.test(protocol) || pathname !== '/') {
    throw new Error('the endpoint must be an http or https URL without a path');
  }
  const useSSL = protocol === 'https:';
  return new Client({
    ...keys,
    endPoint: hostname.replace(/^\[|\]$/g, ''),
    port: Number(port),
    useSSL,
    region: folder.region ?? DEFAULT_REGION,
    pathStyle: folder.forcePathStyle,
    transport: impatient(useSSL ? https : http),
  });
}
