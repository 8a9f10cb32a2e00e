// A real PgBouncer, which listens only on a socket in a folder of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';

export const LAB = process.env.KEELSON_LAB_HOME ?? '/var/tmp/keelson-lab';

/** The lab's lies in a Debian system of its own, and needs that system's libraries. */
function command(): [string, ...string[]] {
  if (process.env.KEELSON_PGBOUNCER) return [process.env.KEELSON_PGBOUNCER];
  const libraries = `${LAB}/newer/usr/lib/${os.machine()}-linux-gnu`;
  const loader = fs.readdirSync(libraries).find((name) => name.startsWith('ld-linux'));
  return [`${libraries}/${loader}`, '--library-path', libraries, `${LAB}/newer/usr/sbin/pgbouncer`];
}

/** Calls `use` with the socket's folder while it runs. Undefined if it does not start. */
export async function withPgBouncer<Result>(
  parameters: Readonly<Record<string, string>>,
  use: (folder: string) => Result,
): Promise<Result | undefined> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'keelson-pgbouncer-'));
  fs.chmodSync(folder, 0o777);
  const lines = Object.entries({ unix_socket_dir: folder, ...parameters }).map(
    ([name, value]) => `${name} = ${value}\n`,
  );
  const file = path.join(folder, 'pgbouncer.ini');
  fs.writeFileSync(file, `[pgbouncer]\n${lines.join('')}`);
  const [program, ...args] = command();
  // PgBouncer refuses to run as root.
  const owner = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};
  const child = spawn(program, [...args, file], { ...owner, cwd: folder });
  const closed = once(child, 'close');
  const up = new Promise<true>((resolve) => {
    let log = '';
    child.stderr.on('data', (text) => (log += text).includes('process up') && resolve(true));
  });
  try {
    return (await Promise.race([up, closed])) === true ? use(folder) : undefined;
  } finally {
    child.kill('SIGKILL');
    await closed;
    fs.rmSync(folder, { recursive: true });
  }
}

export async function starts(parameters: Readonly<Record<string, string>>): Promise<boolean> {
  return (await withPgBouncer(parameters, () => true)) ?? false;
}
