// The files of a shop's store, for tests that damage them.
import * as path from 'node:path';
import { kubectl } from './cluster';
import type { Shop } from './shop';

const FILER = 'http://127.0.0.1:8888';

export function storeFiles(shop: Shop) {
  const inStorePod = (script: string, input?: string) =>
    kubectl(
      ['-n', shop.storeNamespace, 'exec', '-i', 'deploy/main', '--', 'sh', '-ec', script],
      input,
    );

  async function read(file: string): Promise<Buffer> {
    const script = `weed filer.cat -o /tmp/read ${FILER}${file} >&2; base64 /tmp/read`;
    return Buffer.from(await inStorePod(script), 'base64');
  }

  async function write(file: string, content: Buffer): Promise<void> {
    const local = `/tmp/${path.basename(file)}`;
    const script = `base64 -d > ${local}; weed filer.copy ${local} ${FILER}${path.dirname(file)}/`;
    await inStorePod(script, content.toString('base64'));
  }

  /** Resolves to the function that puts the file back. */
  async function halve(file: string) {
    const whole = await read(file);
    await write(file, whole.subarray(0, whole.length / 2));
    return () => write(file, whole);
  }

  return { inStorePod, read, write, halve };
}
