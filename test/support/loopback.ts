import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo } from 'node:net';
import type { ClusterApi } from '../../operations/cluster/api';
import { ApiServer } from './cluster/api-server';

/** Call it at the top of a test file. Each server that it starts is closed after the test. */
export function loopbackServers() {
  const servers: http.Server[] = [];
  afterEach(() => servers.splice(0).forEach((server) => server.close().closeAllConnections()));
  return async (handle: http.RequestListener, tls?: https.ServerOptions): Promise<string> => {
    const server = tls ? https.createServer(tls, handle) : http.createServer(handle);
    servers.push(server);
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    return `http${tls ? 's' : ''}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  };
}

/** An API server with no controllers, and a session on it. */
export function bareCluster() {
  const server = new ApiServer({ now: () => 0, admit: () => {} });
  const api = {
    get: async (object) => server.find(object),
    list: async ({ kind }, selection) => server.list(kind, selection),
    delete: async (object, options) => void server.delete(object, options?.unchanged),
  } as ClusterApi;
  const said: string[] = [];
  const addSecret = (name: string, namespace: string, values: Record<string, string>) => {
    const data = Object.entries(values).map(([key, text]) => [key, btoa(text)]);
    server.create({
      kind: 'Secret',
      metadata: { name, namespace },
      data: Object.fromEntries(data),
    });
    return { name, namespace };
  };
  return { server, said, addSecret, session: { api, progress: (line: string) => said.push(line) } };
}
