import { setTimeout as sleep } from 'node:timers/promises';
import { run, type Running, succeeding } from '../../support/process';

function required(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set; these tests never use the current context`);
  return value;
}

export const KUBECONFIG = required('KEELSON_E2E_KUBECONFIG');
export const CONTEXT = required('KEELSON_E2E_CONTEXT');
export const IN_LAB = process.env.KEELSON_E2E_LAB === '1';

export function tryKubectl(args: string[], input?: string): Running {
  return run('kubectl', ['--kubeconfig', KUBECONFIG, '--context', CONTEXT, ...args], { input });
}

export async function kubectl(args: string[], input?: string): Promise<string> {
  return (await succeeding(tryKubectl(args, input))).stdout.trim();
}

/** The object, or a list, as JSON. Nothing when it does not exist. */
export async function get(namespace: string, ...what: string[]): Promise<any> {
  const json = await kubectl(['-n', namespace, 'get', ...what, '--ignore-not-found', '-o', 'json']);
  return json ? JSON.parse(json) : undefined;
}

export async function items(namespace: string, ...what: string[]): Promise<any[]> {
  return (await get(namespace, ...what))?.items ?? [];
}

/** Waits until the probe returns something truthy. An error counts as not yet. */
export async function eventually<T>(
  what: string,
  probe: () => T | Promise<T>,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + 600_000;
  let last: unknown;
  while (Date.now() < deadline) {
    try {
      const result = await probe();
      if (result) return result;
    } catch (error) {
      last = error;
    }
    await sleep(500);
  }
  throw new Error(`never happened: ${what}`, { cause: last });
}

/** SQL from inside an application's pod, with only what Keelson gave that pod. */
export async function sqlAsApp(namespace: string, app: string, sql: string): Promise<string> {
  const psql = 'psql "$DATABASE_URL" -XAtq -v ON_ERROR_STOP=1 -f -';
  return kubectl(
    ['-n', namespace, 'exec', '-i', `deploy/${app}`, '-c', app, '--', 'sh', '-c', psql],
    sql,
  );
}

/** Commands of SeaweedFS's own shell, so that the store is seen without any code of ours. */
export function storeShell(namespace: string, store: string, commands: string): Promise<string> {
  const shell = ['/usr/bin/weed', 'shell', '-master=127.0.0.1:9333', '-filer=127.0.0.1:8888'];
  return kubectl(
    ['-n', namespace, 'exec', '-i', `deploy/${store}`, '--', ...shell],
    `${commands}\n`,
  );
}
