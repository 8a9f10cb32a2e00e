// The built client in a process of its own, against servers and a proxy on loopback.
import * as fs from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import * as net from 'node:net';
import * as path from 'node:path';
import { WebSocketServer } from 'ws';
import { selfSigned } from '../../operations/secrets/certificates';
import { scratchFolders } from '../support/folders';
import { run, succeeding } from '../support/process';

/** No name server knows it, so only the proxy can lead there. */
const HOST = 'api.keelson.invalid';
const scratch = scratchFolders();
const servers: http.Server[] = [];
let certificate: string;
let port: number;
let proxy: string;
let tunnels: string[];
let refusedTokens: Record<string, string>;

const listen = async (server: http.Server) => {
  servers.push(server);
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  return (server.address() as net.AddressInfo).port;
};
const isRefused = ({ url = '', headers }: http.IncomingMessage) =>
  headers.authorization === `Bearer ${refusedTokens[url.includes('/exec') ? 'exec' : url]}`;

beforeAll(async () => {
  await succeeding(run(process.execPath, ['scripts/ensure-built.js']));
  const valid = { notBefore: new Date('2020-01-01'), notAfter: new Date('2120-01-01') };
  const pair = await selfSigned({
    commonName: HOST,
    hosts: [HOST, 'localhost'],
    use: 'server',
    ...valid,
  });
  certificate = pair.certificate;
  const api = https.createServer({ cert: certificate, key: pair.key }, (request, answer) =>
    answer
      .writeHead(isRefused(request) ? 401 : 200)
      .end('{"gitVersion":"v1.34.1","kind":"A","metadata":{"name":"a"}}'),
  );
  new WebSocketServer({ server: api, verifyClient: ({ req }) => !isRefused(req) }).on(
    'connection',
    (socket) => socket.send(Buffer.from('\x03{"status":"Success"}')),
  );
  port = await listen(api);
  const tunnel = http.createServer().on('connect', ({ url }, client: net.Socket) => {
    tunnels.push(url!);
    const server = net.connect(port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client
      .on('error', () => server.destroy())
      .pipe(server.on('error', () => client.destroy()))
      .pipe(client);
  });
  proxy = `http://127.0.0.1:${await listen(tunnel)}`;
});
beforeEach(() => void ([tunnels, refusedTokens] = [[], {}]));
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

function kubeconfig(cluster: object = {}, user: object = {}): string {
  const trusted = {
    server: `https://localhost:${port}`,
    'certificate-authority-data': btoa(certificate),
  };
  return JSON.stringify({
    clusters: [{ name: 'c', cluster: { ...trusted, ...cluster } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'test', context: { cluster: 'c', user: 'u' } }],
  });
}

async function evaluate(script: string, variables: NodeJS.ProcessEnv): Promise<string> {
  const inherited = Object.keys(process.env).filter((name) => /_proxy$/i.test(name));
  const env = { ...Object.fromEntries(inherited.map((name) => [name, undefined])), ...variables };
  const program = `(async () => { ${script} })()
    .then(console.log, (error) => console.log(error.message)).then(() => process.exit())`;
  return (await run(process.execPath, ['-e', program], { env })).stdout.trim();
}

/** Makes a request, and runs a command in a pod. */
const useCluster = (env: NodeJS.ProcessEnv, text?: string) =>
  evaluate(
    `const { openSession } = require('./dist/operations/connect/open-session');
    const { api } = await openSession('test', () => {}, ${JSON.stringify(text)});
    const version = await api.version();
    const { succeeded } = await api.exec({ name: 'p', namespace: 'n' }, 'c', ['true']);
    return version + ' ' + succeeded;`,
    env,
  );
const saved = (text: string) => path.join(scratch({ config: text }), 'config');
const WORKS = 'v1.34.1 true';

test('a list in KUBECONFIG may name a missing or empty file, and its first entry of a name wins', async () => {
  const [first, second] = [kubeconfig(), kubeconfig({ server: 'https://127.0.0.1:1' })].map(saved);
  const files = [path.join(scratch(), 'gone'), saved(''), first, second, first];
  expect(await useCluster({ KUBECONFIG: files.join(path.delimiter) })).toBe(WORKS);
});

test('sessions share the connection to a cluster, but not a failure to connect', async () => {
  const KUBECONFIG = saved('');
  const script = `const { openSession } = require('./dist/operations/connect/open-session');
    const open = (text) => openSession('test', () => {}, text).then(({ connection }) => connection);
    const failure = await open().catch(({ message }) => message);
    require('node:fs').writeFileSync(process.env.KUBECONFIG, ${JSON.stringify(kubeconfig())});
    const [first, second, other] = await Promise.all([open(), open(), open(${JSON.stringify(kubeconfig())})]);
    return JSON.stringify([failure, first === second, first === other]);`;
  expect(JSON.parse(await evaluate(script, { KUBECONFIG }))).toEqual([
    expect.stringContaining('cannot read the kubeconfig'),
    true,
    false,
  ]);
});

test('KUBECONFIG may be a pipe', async () => {
  const KUBECONFIG = path.join(scratch(), 'pipe');
  await succeeding(run('mkfifo', [KUBECONFIG]));
  const written = fs.promises.writeFile(KUBECONFIG, kubeconfig());
  expect(await useCluster({ KUBECONFIG })).toBe(WORKS);
  await written;
});

test('a kubeconfig that is given as text is the only one read', async () => {
  const KUBECONFIG = saved(kubeconfig({ server: 'https://127.0.0.1:1' }));
  expect(await useCluster({ KUBECONFIG }, kubeconfig())).toBe(WORKS);
  expect(await useCluster({ KUBECONFIG }, KUBECONFIG)).toContain('check the "kubeconfig" of');
});

test.each(['proxy-url', 'HTTPS_PROXY'])('requests and exec go through %s', async (how) => {
  const named = how === 'proxy-url';
  const KUBECONFIG = saved(
    kubeconfig({ server: `https://${HOST}`, ...(named && { [how]: proxy }) }),
  );
  const HTTPS_PROXY = named ? 'http://127.0.0.1:1' : proxy;
  expect(await useCluster({ KUBECONFIG, HTTPS_PROXY })).toBe(WORKS);
  expect(tunnels).toEqual(Array(3).fill(`${HOST}:443`));
});

test('so do downloads and calls to endpoints', async () => {
  const folder = scratch();
  const script = `
    const { bundleObjects } = require('./dist/project/files/upstream-files');
    const { callEndpoint } = require('./dist/operations/runtime/http');
    const source = ${JSON.stringify({ lockFile: `${folder}/lock`, cache: folder })};
    const [{ kind }] = await bundleObjects(source, { url: 'https://${HOST}/a.yaml', patches: [] });
    return kind + JSON.parse(await callEndpoint({}, { url: 'https://${HOST}' }, { method: 'GET' })).kind;`;
  const env = { HTTPS_PROXY: proxy, NODE_EXTRA_CA_CERTS: saved(certificate) };
  expect(await evaluate(script, env)).toBe('AA');
  expect(tunnels).toEqual(Array(2).fill(`${HOST}:443`));
});

test.each(['/version', 'exec'])(
  'a token that %s refuses before its expiry is fetched anew',
  async (call) => {
    const runs = saved('');
    const script = `const fs = require('fs'); fs.appendFileSync(process.argv[1], 'x');
    const token = fs.readFileSync(process.argv[1], 'utf8');
    console.log(JSON.stringify({ status: { token, expirationTimestamp: '2120-01-01T00:00:00Z' } }))`;
    const user = { exec: { command: process.execPath, args: ['-e', script, runs] } };
    refusedTokens[call] = 'x';
    expect(await useCluster({ KUBECONFIG: saved(kubeconfig({}, user)) })).toBe(WORKS);
    expect(fs.readFileSync(runs, 'utf8')).toBe('xx');
  },
);
