// An API server with no controllers, whose objects a test writes as the operators would.
import { render } from '../../../../charts/render';
import { ApiError } from '../../../../operations/cluster/api';
import type { Session } from '../../../../operations/session';
import { ApiServer } from '../api-server';
import { walName } from '../postgres/server';
import { SMALL } from '../../small-environment';

const NOW = Date.parse('2027-01-10T12:00:00Z');
export const hoursAgo = (hours: number): string => new Date(NOW - hours * 3_600_000).toISOString();

/** The small environment's settings, with more for its database. */
export const ordersWith = (more: object) => ({
  databases: { orders: { ...SMALL.databases.orders, ...more } },
});

export const segment = (number: number): string => walName(1, number);
export const STORED_BACKUP = {
  id: '20270107T120000',
  beginWal: segment(2),
  endWal: segment(2),
  endLsn: '0/2000100',
  endTime: '2027-01-07 12:00:00.000000+00:00',
  systemId: '1',
  major: 17,
  segmentBytes: 2 ** 24,
};

export class StagedCluster {
  now = NOW;
  readonly server = new ApiServer({ now: () => this.now, admit: () => {} });
  readonly rendering;
  readonly calls: string[] = [];
  /** Whether a call such as `list Pod shop` is forbidden. */
  forbids: (call: string) => boolean = () => false;
  /** What others do after each call. */
  react: (call: string) => void = () => {};
  /** What each archive holds, and the last segment that each primary has archived. */
  listing: object = {
    backups: [STORED_BACKUP],
    wal: [{ first: segment(2), last: segment(9) }],
  };
  snapshots: object[] = [];
  lastArchived = segment(9);
  archiverHangs = false;
  archiveIsEmpty = async (): Promise<boolean> => true;

  constructor(more: object = {}) {
    this.rendering = render({ ...SMALL, apps: {}, ...more });
    for (const unit of this.rendering.units) {
      for (const object of unit.objects) this.server.create(object);
    }
  }

  get(kind: string, name: string) {
    return this.server.list(kind).find(({ metadata }) => metadata.name === name);
  }

  add(kind: string, name: string, { metadata, ...fields }: any = {}) {
    const all = { name, namespace: 'shop', ...metadata };
    return this.server.create({ kind, metadata: all, ...fields });
  }

  set(kind: string, name: string, fields: object) {
    return this.server.patch(this.get(kind, name), fields);
  }

  remove(kind: string, name: string): void {
    this.server.delete(this.get(kind, name));
  }

  journal(restore: object, holds: object[] = []): void {
    const record = { id: 'undo', mode: 'in-place', request: '', entry: {}, step: 'recover' };
    const restores = [{ ...record, runner: 'a', startedAt: hoursAgo(1), ...restore }];
    this.add('ConfigMap', 'orders-restores', {
      metadata: { labels: { 'keelson.dev/journal': 'restores' } },
      data: { 'journal.json': JSON.stringify({ version: 1, restores, holds }) },
    });
  }

  get writes(): string[] {
    return this.calls.filter((call) => !/^(get|list) /.test(call));
  }

  get session(): Session {
    const { server } = this;
    const call = async (words: string, act: () => unknown) => {
      this.calls.push(words);
      if (this.forbids(words)) throw new ApiError(403, `may not ${words}`);
      const result = act();
      this.react(words);
      return result;
    };
    const on = (verb: string, act: (object: any, more: any) => unknown) => (it: any, more: any) =>
      call(`${verb} ${it.kind} ${it.metadata.name}`, () => act(it, more));
    return {
      api: {
        list: ({ kind }: any, selection: any) =>
          call(`list ${kind} ${selection?.namespace ?? '*'}`, () => server.list(kind, selection)),
        get: on('get', (object) => server.find(object)),
        create: on('create', (object, options) => server.create(object, options?.dryRun)),
        patch: on('patch', (object, fields) => server.patch(object, fields)),
        delete: on('delete', (object, options) => server.delete(object, options?.unchanged)),
      },
      archives: {
        list: async (_plan: object, [{ serverName }]: any) => {
          if (this.forbids('create Pod')) throw new ApiError(403, 'may not create Pod');
          return [{ serverName, empty: await this.archiveIsEmpty(), ...this.listing }];
        },
      },
      snapshots: () => ({ list: async () => ({ records: this.snapshots, doubtful: [] }) }),
      postgres: {
        state: async () => ({ systemId: '1', lastArchived: this.lastArchived }),
        check: async () => (this.archiverHangs ? 'it returned false' : undefined),
      },
      clock: {
        now: () => new Date(this.now),
        sleep: async (seconds: number) => void (this.now += seconds * 1000),
      },
      progress: () => {},
    } as unknown as Session;
  }
}
