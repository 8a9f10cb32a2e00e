// Makes a file that fails the schema parse, so that one run reports its other problems too.
// Each invalid setting is removed or replaced by a placeholder, as are those that depend on it.
import { isFields } from '../../core/merge';
import { fieldsAt, type Path, valueAt } from '../../core/path';
import { type Reference, referencesIn } from '../schema/references';

const UNREAD = 'unread';
const STORE = {
  kind: 's3',
  bucket: UNREAD,
  credentialsSecret: UNREAD,
  readOnlySecret: `${UNREAD}-reader`,
};

/** For required settings, values that no check complains of. */
const STAND_INS = new Map<string, unknown>(
  Object.entries({
    name: UNREAD,
    target: { kind: 'gke', context: UNREAD, project: UNREAD },
    'target.eks': { kind: 'eks', context: UNREAD, cluster: UNREAD, region: 'us-east-1' },
    'databases.namespace': UNREAD,
    'databases.postgres': '18.0',
    'databases.storage': { size: '1Ti', storageClass: UNREAD },
    'databases.backup': { store: UNREAD },
    'apps.namespace': UNREAD,
    'apps.image': UNREAD,
    'apps.port': 80,
    'apps.hostname': UNREAD,
    'apps.passwordLogin': true,
  }),
);

/** Settings of a database whose keys stand alone, so that only the faulty one has to go. */
const MAPS =
  /^(parameters|env|pod\w+|overrides|roles|databases|poolers|services|resources|backup)$/;

/** Settings that decide which objects there are, or what an override would have to agree with. */
const SHAPING =
  /^(namespace|instances|postgres|image|walStorage|synchronous|restores|copyOf|load|standbyOf|poolers|databases|extensions|services|tls|owner|database|ownerPassword)$/;

/** Sections whose faulty entries go whole, and take along the entries that refer to them. */
const WHOLE = /^(etcd|etcdStrategies|replicas)$/;

const JUDGED_BY = new Map<string, readonly string[]>(
  Object.entries({
    instances: ['synchronous', 'update'],
    postgres: ['image', 'initdb', 'copyOf'],
    placement: ['instances'],
    restores: ['retire'],
    copyOf: ['restores', 'owner'],
    database: ['owner'],
    owner: ['roles'],
    ownerPassword: ['roles'],
  }),
);

class Salvage {
  private readonly lost = new Set<string>();
  private readonly references;

  constructor(readonly file: Record<string, unknown>) {
    this.references = referencesIn(file);
  }

  private set(keys: Path, value: unknown): void {
    const parent = valueAt(this.file, keys.slice(0, -1));
    const key = keys.at(-1) ?? '';
    if (!isFields(parent)) return;
    if (value === undefined) Reflect.deleteProperty(parent, key);
    else Reflect.set(parent, key, structuredClone(value));
  }

  private users(section: string, name: PropertyKey): Path[] {
    return this.references
      .filter((reference) => reference.to === section && reference.name === name)
      .map(({ keys }) => keys);
  }

  private standInStore(reference: Path): void {
    this.file.stores = { ...fieldsAt(this.file, 'stores'), [UNREAD]: STORE };
    this.set(reference, UNREAD);
  }

  private loseInDatabase(name: PropertyKey, setting: string, rest: Path): void {
    const at = ['databases', name, setting];
    const [key] = rest;
    if (setting === 'backup' && (key === undefined || key === 'store')) {
      if (key === undefined) this.set(at, {});
      this.standInStore([...at, 'store']);
    } else if (MAPS.test(setting) && key !== undefined) this.set([...at, key], undefined);
    else this.set(at, STAND_INS.get(`databases.${setting}`));

    const shaping =
      setting === 'backup' ? (key ?? 'schedules') === 'schedules' : SHAPING.test(setting);
    const judged = [...(JUDGED_BY.get(setting) ?? []), ...(shaping ? ['overrides'] : [])];
    for (const other of judged) {
      if (valueAt(this.file, ['databases', name, other]) !== undefined) {
        this.lose(['databases', name, other]);
      }
    }
    for (const keys of this.users('databases', name)) {
      const user = keys.slice(0, 2);
      if (keys[0] === 'replicas') {
        if (/^(postgres|image|namespace|restores|overrides)$/.test(setting)) this.lose(keys);
      } else if (keys[0] !== 'apps') {
        if (/^(postgres|restores|overrides|owner|database)$/.test(setting)) this.lose(keys);
      } else if (setting === 'poolers') this.set([...user, 'pooler'], undefined);
      else if (/^(roles|owner|database|copyOf)$/.test(setting))
        this.set([...user, 'role'], undefined);
    }
  }

  /** They may select objects that a lost section would have made. */
  private loseOverrides(): void {
    for (const section of ['stores', 'databases', 'apps', 'replicas']) {
      for (const name of Object.keys(fieldsAt(this.file, [section]))) {
        this.set([section, name, 'overrides'], undefined);
      }
    }
  }

  lose(keys: Path): void {
    const id = JSON.stringify(keys);
    if (this.lost.has(id)) return;
    this.lost.add(id);
    const [section = '', name, setting, ...rest] = keys.map(String);
    const entries = ['stores', 'databases', 'apps'].includes(section);
    if (/^(monitoring|networkPolicies|sync)$/.test(section)) this.loseOverrides();
    // Any of them may use the intent that was removed.
    if (section === 'intents') for (const user of ['replicas', 'worklist']) this.lose([user]);
    if (section === 'commandImage') this.set(['sync', 'schedule'], undefined);
    if (section === 'images' && name !== undefined) this.set(keys.slice(0, 3), undefined);
    else if (section === 'target' && valueAt(this.file, ['target', 'kind']) === 'eks')
      this.set([section], STAND_INS.get('target.eks'));
    else if (WHOLE.test(section) && name !== undefined) this.set([section, name], undefined);
    else if (!entries || name === undefined) this.set([section], STAND_INS.get(section));
    else if (section === 'stores' || setting === undefined) this.set([section, name], undefined);
    else if (section === 'databases') this.loseInDatabase(name, setting, rest);
    else if (/^(kind|database|dsn)$/.test(setting)) this.set([section, name], undefined);
    else {
      const wanted = !/^(hostname|passwordLogin)$/.test(setting);
      const terdut = valueAt(this.file, [section, name, 'kind']) === 'terdut';
      const standIn = wanted || terdut ? STAND_INS.get(`apps.${setting}`) : undefined;
      this.set([section, name, setting], standIn);
    }
  }

  /** Deals with what refers to an entry that is gone, or that never was there. */
  mendReferences(): void {
    for (const { keys, to, name, known } of referencesIn(this.file)) {
      if (known.has(name)) continue;
      if (to === 'stores' && keys[0] !== 'etcdStrategies') this.standInStore(keys);
      else this.lose(keys);
    }
    const dangling = ({ keys, name, known }: Reference): boolean =>
      WHOLE.test(String(keys[0])) && !known.has(name);
    if (referencesIn(this.file).some(dangling)) this.mendReferences();
  }
}

/** Changes `file` in place. `faulty` are the settings that could not be read. */
export function salvage(file: Record<string, unknown>, faulty: readonly Path[]): void {
  const work = new Salvage(file);
  for (const keys of faulty) work.lose(keys);
  work.mendReferences();
}
