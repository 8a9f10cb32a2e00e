// Addresses as the C library reads them for PostgreSQL.

const binary = (value: number, width: number): string => value.toString(2).padStart(width, '0');

/** Parts may be octal or hexadecimal, and the last one fills the bytes that are left. */
function ipv4Bits(text: string): string | undefined {
  const parts = text.split('.');
  if (parts.length > 4 || !parts.every((part) => /^(0x[\da-f]+|0[0-7]*|[1-9]\d*)$/i.test(part))) {
    return undefined;
  }
  const bits = parts.map((part, at) =>
    binary(Number(part.replace(/^0(?=\d)/, '0o')), at < parts.length - 1 ? 8 : 32 - 8 * at),
  );
  return /^[01]{32}$/.exec(bits.join(''))?.[0];
}

function ipv6Bits(text: string): string | undefined {
  // Only a link-local address may name its interface.
  const address = text.replace(/^fe[89ab]\w:/i.test(text) ? /%\w+$/ : /%\d+$/, '');
  const url = `http://[${address}]`;
  if (!/^[\da-f:.]+$/i.test(address) || !URL.canParse(url)) return undefined;
  const [head = '', tail = ''] = new URL(url).hostname
    .slice(1, -1)
    .split('::')
    .map((half) => half.replace(/(\w+):?/g, (_, group: string) => binary(parseInt(group, 16), 16)));
  return head + tail.padStart(128 - head.length, '0');
}

/** 32 or 128 ones and zeros, or undefined if it is no IP address. */
export function addressBits(text: string): string | undefined {
  return text.includes(':') ? ipv6Bits(text) : ipv4Bits(text);
}
