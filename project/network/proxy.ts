// Go's rules, so that Keelson goes the same way as kubectl and Pulumi's provider.
import { BlockList, isIP } from 'node:net';
import type { Agent, Dispatcher } from 'undici';
import { UserError } from '../../core/problem';

type Variables = Readonly<Record<string, string | undefined>>;

const LOOPBACK = ['localhost', '127.0.0.0/8', '::1'];
const family = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 4 ? 'ipv4' : 'ipv6');

/** An entry is `*`, a domain, an address or a range. A domain or an address may have a port. */
function covers(entry: string, host: string, port: string): boolean {
  const [, name = entry, only = port] = /^\[(.*)\](?::(\d+))?$/.exec(entry) ??
    /^([^:]*):(\d+)$/.exec(entry) ?? [undefined];
  if (only !== port) return false;
  const [address = '', bits] = name.split('/');
  if (!isIP(address)) {
    return name === '*' || name === host || host.endsWith(name.replace(/^(\*?\.)?/, '.'));
  }
  const most = family(address) === 'ipv4' ? 32 : 128;
  const length = bits === undefined ? most : parseInt(bits);
  if (!isIP(host) || !(length >= 0 && length <= most)) return false;
  const range = new BlockList();
  range.addSubnet(address, length, family(address));
  return range.check(host, family(host));
}

/** The proxy that `HTTPS_PROXY` or `HTTP_PROXY` names for a URL, unless `NO_PROXY` exempts it. */
export function proxyFor(url: URL, variables: Variables = process.env): string | undefined {
  const read = (name: string): string => variables[name] || variables[name.toLowerCase()] || '';
  const isSecure = url.protocol === 'https:';
  const variable = isSecure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = read(variable).trim();
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const port = url.port || (isSecure ? '443' : '80');
  const exempt = [...LOOPBACK, ...(read('NO_PROXY').match(/[^\s,]+/g) ?? [])];
  if (!proxy || exempt.some((entry) => covers(entry.toLowerCase(), host, port))) return undefined;
  const whole = proxy.includes('://') ? proxy : `http://${proxy}`;
  // The value is not quoted, since it may hold a password.
  if (!URL.canParse(whole))
    throw new UserError(`${variable} is not a URL; write it like "http://proxy.example.org:3128"`);
  return whole;
}

/** For calls to one URL, through its proxy if it has one. Destroy it afterwards. */
export async function dispatcherFor(
  url: URL,
  { connect, ...options }: Pick<Agent.Options, 'maxResponseSize'> & { connect?: object } = {},
): Promise<Dispatcher> {
  // Loaded here, since rendering never uses the network.
  const { Agent, ProxyAgent } = await import('undici');
  const uri = proxyFor(url);
  return uri
    ? new ProxyAgent({
        ...options,
        uri,
        requestTls: connect,
        proxyTunnel: url.protocol === 'https:',
      })
    : new Agent({ ...options, connect });
}
