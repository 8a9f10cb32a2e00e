import type { DatabaseSettings, EnvironmentFile } from 'keelson';
import { type Outcome, succeeding } from '../../support/process';
import { eventually, get, items, kubectl, sqlAsApp, storeShell } from './cluster';
import { removeGuards } from './guards';
import { APP_IMAGE, installOperators, Project, SHARED_PLATFORM } from './project';

/** The namespace controller looks again only after half of an instance's 30 minutes of grace. */
export async function deletePods(namespace: string): Promise<void> {
  await removeGuards(namespace);
  await kubectl([
    '-n',
    namespace,
    'delete',
    'clusters,poolers,deployments',
    '--all',
    '--wait=false',
  ]);
  await kubectl([
    '-n',
    namespace,
    'delete',
    'pods',
    '--all',
    '--grace-period=1',
    '--ignore-not-found',
  ]);
}

type Entry = NonNullable<DatabaseSettings['restores']>[number];

/** With the choice that `pulumi up` asks of two instances. */
export const TWO_INSTANCES = {
  instances: 2,
  synchronous: { number: 1, dataDurability: 'preferred' },
} as const;

/** One database `orders`, an application `api` and a store, in namespaces named after the test. */
export class Shop {
  readonly project: Project;
  readonly environment: EnvironmentFile;
  readonly orders: DatabaseSettings;
  readonly storeNamespace: string;

  constructor(
    readonly namespace: string,
    settings: Partial<DatabaseSettings> = {},
  ) {
    this.storeNamespace = `${namespace}-store`;
    this.orders = {
      namespace,
      postgres: '17.10',
      storage: '1Gi',
      backup: { store: 'main' },
      restores: [],
      ...settings,
    };
    const api = { namespace, image: APP_IMAGE, port: 3000, database: 'orders', verifyTls: true };
    this.environment = {
      ...SHARED_PLATFORM,
      name: namespace,
      stores: { main: { kind: 'in-cluster', namespace: this.storeNamespace } },
      databases: { orders: this.orders },
      apps: { api },
    };
    this.project = new Project(namespace, this.environment);
  }

  async start(): Promise<void> {
    await installOperators();
    this.save();
    await this.project.initStack();
    await this.project.up();
  }

  save(): void {
    this.project.write(this.environment);
  }

  append(entry: Entry): void {
    this.orders.restores!.push(entry);
    this.save();
  }

  /** Through the stable Service, with the password and CA that the application got at its start. */
  sql(sql: string): Promise<string> {
    return sqlAsApp(this.namespace, 'api', sql);
  }

  rows(table = 'notes'): Promise<string> {
    return this.sql(`SELECT string_agg(note, ',' ORDER BY note) FROM ${table}`);
  }

  /** The server's own clock, as psql prints it: with a space, microseconds and `+00`. */
  now(): Promise<string> {
    return this.sql('SELECT clock_timestamp()');
  }

  /** Closes the current WAL segment, and waits until the archiver has nothing left to do. */
  async archiveAll(): Promise<void> {
    const asSuperuser = async (sql: string) => {
      const psql = this.project.keelson('psql', ['orders', '--superuser', '--', '-Atc', sql]);
      return (await succeeding(psql)).stdout.trim();
    };
    await asSuperuser('SELECT pg_switch_wal()');
    const waiting = "SELECT count(*) FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready'";
    await eventually('all WAL is archived', async () => (await asSuperuser(waiting)) === '0');
  }

  restore(...args: string[]): Promise<Outcome> {
    return succeeding(this.project.keelson('restore', ['orders', '--yes', ...args]));
  }

  cluster(name = 'orders'): Promise<any> {
    return get(this.namespace, 'cluster', name);
  }

  async clusterNames(): Promise<string[]> {
    return (await items(this.namespace, 'clusters')).map(({ metadata }) => metadata.name);
  }

  async journal(): Promise<any> {
    const stored = await get(this.namespace, 'configmap', 'orders-restores');
    return stored && JSON.parse(stored.data['journal.json']);
  }

  archivePath(archive: string): string {
    return `/buckets/backups/${this.namespace}/${this.namespace}/orders/${archive}`;
  }

  store(commands: string): Promise<string> {
    return storeShell(this.storeNamespace, 'main', commands);
  }

  async removePolicies(): Promise<void> {
    const names = ['clusters', 'followers', 'first-generation'].map(
      (what) => `keelson-${this.namespace}-${what}`,
    );
    const kinds = 'validatingadmissionpolicy,validatingadmissionpolicybinding';
    await kubectl(['delete', kinds, ...names, '--ignore-not-found']);
  }

  async remove(...otherNamespaces: string[]): Promise<void> {
    this.project.remove();
    await this.removePolicies();
    const namespaces = [this.namespace, this.storeNamespace, ...otherNamespaces];
    for (const namespace of namespaces) await deletePods(namespace);
    await kubectl(['delete', 'namespace', ...namespaces, '--ignore-not-found', '--wait=false']);
  }
}
