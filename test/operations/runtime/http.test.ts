import { text } from 'node:stream/consumers';
import type { TLSSocket } from 'node:tls';
import { callEndpoint } from '../../../operations/runtime/http';
import { selfSigned } from '../../../operations/secrets/certificates';
import { FakeCluster } from '../../support/cluster/fake-cluster';
import { loopbackServers } from '../../support/loopback';

const serve = loopbackServers();
const GET = { method: 'GET' } as const;

function call(url: string, values?: Record<string, string>, limits?: any) {
  const k8s = new FakeCluster();
  if (values) k8s.putSecret('b/a', values);
  return callEndpoint(
    k8s.session,
    { url, secret: values && { name: 'a', namespace: 'b' } },
    GET,
    limits,
  );
}

test('it posts JSON below the URL, with the header from the Secret', async () => {
  const url = await serve(async (request, answer) => {
    const { method, url, headers } = request;
    const seen = [method, url, headers.authorization, headers['content-type'], await text(request)];
    answer.end(`\uFEFF${seen.join(' ')}`);
  });
  const k8s = new FakeCluster();
  k8s.putSecret('b/a', { authorization: 'Bearer t\n' });
  const { session } = k8s;
  const secret = { name: 'a', namespace: 'b' };
  const request = { method: 'POST', path: '/reports', body: { name: 'é' } } as const;
  expect(await callEndpoint(session, { url: `${url}/v1/?k=1`, secret }, request)).toBe(
    'POST /v1/reports?k=1 Bearer t application/json {"name":"é"}',
  );
});

test.each([
  [500, ''],
  [403, '; check the credentials in its Secret'],
  [302, '; redirects are not followed, so give the final URL'],
])('%d is an error that shows neither the path nor the body', async (status, advice) => {
  const url = await serve((request, answer) =>
    answer.writeHead(request.url === '/moved' ? 200 : status, { location: '/moved' }).end('hidden'),
  );
  await expect(call(`${url}/hidden?hidden`)).rejects.toMatchObject({
    status,
    message: `${url} answered ${status}${advice}`,
  });
});

test('an answer that is cut off, never ends or is too long is an error', async () => {
  const url = await serve((request, answer) => {
    if (request.url === '/long') return void answer.end('12345');
    answer.writeHead(200, { 'content-length': 9 });
    answer.write('[]', () => request.url === '/cut' && answer.destroy());
  });
  await expect(call(`${url}/cut`)).rejects.toThrow(`${url} gave no whole answer (UND_ERR_SOCKET)`);
  await expect(call(url, undefined, { seconds: 0.05, bytes: 9 })).rejects.toThrow('in 0.05 s');
  const within = (bytes: number) => call(`${url}/long`, undefined, { seconds: 600, bytes });
  await expect(within(4)).rejects.toThrow('more than 4 bytes');
  expect(await within(5)).toBe('12345');
});

test('a Secret that is missing or incomplete stops the call', async () => {
  const handle = jest.fn();
  const url = await serve(handle);
  const secret = { name: 'a', namespace: 'b' };
  await expect(callEndpoint(new FakeCluster().session, { url, secret }, GET)).rejects.toThrow(
    `the Secret b/a, for ${url}, does not exist`,
  );
  await expect(call(url, { token: 't' })).rejects.toThrow('lacks a key');
  await expect(call(url, { 'tls.crt': 'c' })).rejects.toThrow('lacks a key');
  await expect(call(url, { 'tls.crt': 'c', 'tls.key': 'k' })).rejects.toThrow('use https');
  expect(handle).not.toHaveBeenCalled();
});

test('with mTLS each side must know the other', async () => {
  const valid = { notBefore: new Date('2020-01-01'), notAfter: new Date('2120-01-01') };
  const ours = await selfSigned({ commonName: 'device', use: 'client', ...valid });
  const theirs = await selfSigned({ commonName: 'localhost', use: 'server', ...valid });
  const address = await serve(
    ({ socket }, answer) => answer.end((socket as TLSSocket).getPeerCertificate().subject.CN),
    { cert: theirs.certificate, key: theirs.key, ca: ours.certificate, requestCert: true },
  );
  const url = address.replace('127.0.0.1', 'localhost');
  const identity = { 'tls.crt': ours.certificate, 'tls.key': ours.key };
  const trust = { 'ca.crt': theirs.certificate };
  expect(await call(url, { ...identity, ...trust })).toBe('device');
  await expect(call(url, identity)).rejects.toThrow('SELF_SIGNED');
  await expect(call(url, trust)).rejects.toThrow('gave no whole answer');
});
