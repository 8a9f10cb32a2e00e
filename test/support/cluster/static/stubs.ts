import { ApiError, type ClusterApi } from '../../../../operations/kubernetes/api';
import { placeOf } from '../../../../operations/secrets/store-location';
import { Failure } from '../../../../operations/session/failure';
import type { Session } from '../../../../operations/session/session';
import { selected } from '../../../../operations/session/store-files';
import { Controller } from '../controller';
import { walName } from '../postgres/server';
import type { Caller } from '../session';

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

/** Nothing runs. The store and PostgreSQL answer whatever a test sets here. */
export class Stubs extends Controller {
  /** What each archive holds. */
  listing: object = { backups: [STORED_BACKUP], wal: [{ first: segment(2), last: segment(9) }] };
  archiveIsEmpty = async (): Promise<boolean> => true;
  snapshots: object[] = [];
  archiverHangs = false;
  unapplied: object[] = [];
  percentFull = 40;
  /** The small files in the store, by path. */
  readonly files = new Map<string, string>();
  storeIsDown = false;
  storeCalls = 0;

  override serve(call: Caller, api: ClusterApi): object {
    const df = () => ({
      output: `Filesystem Blocks Used Available Capacity Mounted on\n/dev/a 9 8 1 ${this.percentFull}% /data`,
    });
    return {
      api: { ...api, exec: () => call('run df', false, df) },
      archives: {
        list: async (_plan: object, [{ serverName }]: any) => {
          if (this.k8s.faults.forbids?.({ name: 'create Pod', writes: true }))
            throw new ApiError(403, 'may not create Pod');
          return [{ serverName, empty: await this.archiveIsEmpty(), ...this.listing }];
        },
      },
      snapshots: () => ({ list: async () => ({ records: this.snapshots, doubtful: [] }) }),
      postgres: {
        state: async () => ({ systemId: '1', lastArchived: segment(9) }),
        check: async () => (this.archiverHangs ? 'it returned false' : undefined),
        unapplied: async () => this.unapplied,
      },
      storeFiles: (async (plan, read, write) => {
        this.storeCalls++;
        if (this.storeIsDown) throw new Failure('ArchiveUnreadable', 'the store cannot be reached');
        const path = (name: string) => `${placeOf(plan)}/${name}`;
        for (const [name, text] of Object.entries(write)) this.files.set(path(name), text);
        const stored = [...this.files.keys()].filter((key) => key.startsWith(path('')));
        const there = selected(
          read,
          stored.map((key) => key.slice(path('').length)),
        );
        return Object.fromEntries(there.map((name) => [name, this.files.get(path(name))!]));
      }) satisfies Session['storeFiles'],
    };
  }
}
