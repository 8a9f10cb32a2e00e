import { proxyFor } from '../../project/network/proxy';

const PROXY = 'http://proxy.example.org:3128';

test.each([
  ['https://api.example.org', '', true],
  ['https://api.example.org', 'example.org', false],
  ['https://example.org', 'example.org', false],
  ['https://example.org', '.example.org', true],
  ['https://api.example.org', 'a.test, *.EXAMPLE.org', false],
  ['https://badexample.org', 'example.org', true],
  ['https://api.example.org', 'example.org:443', false],
  ['https://api.example.org:6443', 'example.org:443', true],
  ['https://10.1.2.3:6443', '10.0.0.0/8', false],
  ['https://11.1.2.3:6443', '10.0.0.0/8,10.0.0.0/99,11.0.0.0/x', true],
  ['https://10.1.2.3:6443', '10.1.2.3:6443', false],
  ['https://[fd00::1]:6443', 'fd00::/8', false],
  ['https://[fd00::1]:6443', '[fd00::1]:6443', false],
  ['https://anything.test', '*', false],
  ['https://127.0.0.1:6443', '', false],
  ['https://localhost:6443', '', false],
  ['http://api.example.org', '', false],
])('%s with NO_PROXY=%s goes through HTTPS_PROXY: %s', (url, NO_PROXY, proxied) => {
  expect(proxyFor(new URL(url), { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(
    proxied ? PROXY : undefined,
  );
});

test('lower case and a missing scheme are read, and a bad value is not quoted', () => {
  const url = new URL('https://api.example.org');
  expect(proxyFor(url, { https_proxy: 'proxy.example.org:3128' })).toBe(PROXY);
  expect(() => proxyFor(url, { HTTPS_PROXY: 'http://me:hunter2@:x' })).toThrow(
    /^HTTPS_PROXY is not a URL; write it like "http:\/\/proxy.example.org:3128"$/,
  );
});
