// pgBackRest on the files of a shop's first Cluster, with the same PostgreSQL, cores and store.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { secretValues } from '../../operations/kubernetes/live-objects';
import { seconds } from '../../test/e2e/support/client';
import { eventually, get, items, kubectl } from '../../test/e2e/support/cluster';
import { deletePods, type Shop } from '../../test/e2e/support/shop';
import { run, scratchFolder, succeeding } from '../../test/support/process';
import { PROGRAMS } from '../../test/upstream/local-postgres';
import { SUMMARY, updateInvoices } from './invoices';

const TLS_PORT = 8443;
const NOBODY = '65534';

async function output(program: string, ...args: string[]): Promise<string> {
  return (await succeeding(run(program, args, { cwd: '/' }))).stdout.trim();
}

const asNobody = (...command: string[]): Promise<string> =>
  output('setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups', ...command);

/** pgBackRest speaks only TLS. Resolves to its settings for the store. */
async function openStore({ storeNamespace }: Shop, folder: string): Promise<string> {
  const here = (...args: string[]): Promise<string> => kubectl(['-n', storeNamespace, ...args]);
  const [key, cert] = [`${folder}/tls.key`, `${folder}/tls.crt`];
  await output(
    'openssl',
    ...'req -x509 -nodes -subj /CN=store'.split(' '),
    '-keyout',
    key,
    '-out',
    cert,
  );
  await here('create', 'secret', 'tls', 'tls', `--key=${key}`, `--cert=${cert}`);
  const add = (at: string, value: unknown): object => ({
    op: 'add',
    path: `/spec/template/spec/${at}/-`,
    value,
  });
  const flags = [`port.https=${TLS_PORT}`, 'key.file=/tls/tls.key', 'cert.file=/tls/tls.crt'];
  const patch = [
    add('volumes', { name: 'tls', secret: { secretName: 'tls' } }),
    add('containers/0/volumeMounts', { name: 'tls', mountPath: '/tls' }),
    ...flags.map((flag) => add('containers/0/args', `-s3.${flag}`)),
  ];
  await here('patch', 'deployment', 'main', '--type=json', '-p', JSON.stringify(patch));
  await here('rollout', 'status', 'deployment/main');
  const [{ status }] = (await items(storeNamespace, 'pods')) as [{ status: { podIP: string } }];
  const keys = secretValues(await get(storeNamespace, 'secret', 'main-keys'));
  return `repo1-type=s3
repo1-path=/pgbackrest
repo1-s3-bucket=backups
repo1-s3-region=us-east-1
repo1-s3-uri-style=path
repo1-s3-endpoint=${status.podIP}
repo1-storage-port=${TLS_PORT}
repo1-storage-verify-tls=n
repo1-s3-key=${keys.AWS_ACCESS_KEY_ID}
repo1-s3-key-secret=${keys.AWS_SECRET_ACCESS_KEY}`;
}

/** The lab's volumes are folders of the host, and a switch has left this one's server stopped. */
async function takeFiles({ namespace }: Shop, data: string): Promise<void> {
  const claim = (await get(namespace, 'pvc', 'orders-1')) as { spec: { volumeName: string } };
  const volume = (await get(namespace, 'pv', claim.spec.volumeName)) as {
    spec: { hostPath: { path: string } };
  };
  fs.renameSync(path.join(volume.spec.hostPath.path, 'pgdata'), data);
  await deletePods(namespace);
  for (const file of ['postgresql.auto.conf', 'pg_hba.conf']) fs.rmSync(path.join(data, file));
  fs.writeFileSync(`${data}/pg_hba.conf`, 'local all all trust\n');
}

export interface Peer {
  readonly version: string;
  readonly backup: number;
  /** Until the promoted server answers. */
  readonly restore: number;
}

async function measure(shop: Shop, folder: string, walBytes: number): Promise<Peer> {
  const [data, config] = [`${folder}/data`, `${folder}/pgbackrest.conf`];
  const command = [await output('which', 'pgbackrest'), `--config=${config}`, '--stanza=orders'];
  await takeFiles(shop, data);
  fs.writeFileSync(
    config,
    `[global]
${await openStore(shop, folder)}
compress-type=lz4
process-max=2
start-fast=y
archive-async=y
archive-timeout=600
${['spool', 'lock', 'log'].map((use) => `${use}-path=${folder}`).join('\n')}
[orders]
pg1-path=${data}
pg1-socket-path=${folder}
pg1-user=postgres
`,
  );
  fs.writeFileSync(
    `${data}/postgresql.conf`,
    `listen_addresses = ''
    unix_socket_directories = '${folder}'
    wal_level = logical
    max_worker_processes = 32
    archive_mode = on
    archive_command = '${command.join(' ')} archive-push %p'\n`,
  );
  await output('chown', '-R', `${NOBODY}:${NOBODY}`, folder);
  const control = (...args: string[]): Promise<string> =>
    asNobody(
      `${PROGRAMS}/pg_ctl`,
      '-D',
      data,
      '-l',
      `${folder}/postgres.log`,
      '-t',
      '600',
      ...args,
    );
  const sql = (text: string): Promise<string> =>
    asNobody(`${PROGRAMS}/psql`, '-XAtq', '-h', folder, '-U', 'postgres', 'app', '-c', text);
  await control('start');
  try {
    await eventually('the store answers', () =>
      asNobody(...command, 'stanza-create').then(() => true),
    );
    const [rows, sum] = (await sql(SUMMARY)).split('|');
    await sql('VACUUM invoices');
    await asNobody(...command, 'check');
    let started = seconds();
    await asNobody(...command, 'backup', '--type=full');
    const backup = seconds() - started;

    const summary = `${rows}|${Number(sum) + (await updateInvoices({ sql }, walBytes))}`;
    const target = await sql('SELECT clock_timestamp()');
    await sql('DROP TABLE marker');
    await asNobody(...command, 'check');
    await control('stop');
    fs.rmSync(data, { recursive: true });
    started = seconds();
    await asNobody(
      ...command,
      'restore',
      '--type=time',
      `--target=${target}`,
      '--target-action=promote',
    );
    await control('start');
    await eventually(
      'it is promoted',
      async () => (await sql('SELECT pg_is_in_recovery()')) === 'f',
    );
    const restore = seconds() - started;
    assert.equal(await sql(SUMMARY), summary, "pgBackRest's restore has other rows");
    return { version: `${await output('pgbackrest', 'version')}, lz4`, backup, restore };
  } finally {
    await control('stop', '--mode=immediate').catch(() => undefined);
  }
}

/** Leaves the shop without its Clusters. */
export async function withPgBackRest(shop: Shop, walBytes: number): Promise<Peer> {
  const folder = scratchFolder();
  try {
    return await measure(shop, folder, walBytes);
  } finally {
    // An asynchronous archive-push may still be writing to its spool.
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  }
}
