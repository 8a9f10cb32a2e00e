import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo } from 'node:net';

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
