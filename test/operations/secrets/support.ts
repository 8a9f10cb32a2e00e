import { render } from '../../../charts/render';
import { secretValues } from '../../../operations/cluster/live-objects';
import { Failure } from '../../../operations/failure';
import { environmentSecrets } from '../../../operations/secrets/environment';
import { placeOf } from '../../../operations/secrets/store-files';
import type { Session } from '../../../operations/session';
import { ApiServer } from '../../support/cluster/api-server';

export const STORE_KEYS = { AWS_ACCESS_KEY_ID: 'writer', AWS_SECRET_ACCESS_KEY: 'writes' };

/** An API server and a store, with nothing that runs. */
export class Site {
  readonly server = new ApiServer({ now: () => 0, admit: () => {} });
  readonly store = new Map<string, string>();
  readonly lines: string[] = [];
  storeIsDown = false;
  storeCalls = 0;

  readonly session = {
    api: {
      get: async (object: any) => this.server.find(object),
      list: async ({ kind }: any, selection: any) => this.server.list(kind, selection),
      create: async (object: any) => this.server.create(JSON.parse(JSON.stringify(object))),
      patch: async (object: any, fields: any) => this.server.patch(object, fields),
      delete: async (object: any) => void this.server.delete(object),
    },
    storeFiles: (async (plan, read, write) => {
      this.storeCalls++;
      if (this.storeIsDown) throw new Failure('ArchiveUnreadable', 'the store cannot be reached');
      const path = (name: string) => `${placeOf(plan)}/${name}`;
      for (const [name, text] of Object.entries(write)) this.store.set(path(name), text);
      const there = read.filter((name) => this.store.has(path(name)));
      return Object.fromEntries(there.map((name) => [name, this.store.get(path(name))!]));
    }) satisfies Session['storeFiles'],
    clock: { now: () => new Date(), sleep: () => Promise.reject(new Error('it waited')) },
    progress: (line: string) => void this.lines.push(line),
  } as unknown as Session;

  constructor() {
    this.startOver();
  }

  /** A new cluster, with only what its owner provides. */
  startOver(): void {
    this.server.forgetEverything();
    for (const name of ['shop', 'infra', 'far', 'keelson-store'])
      this.server.create({ kind: 'Namespace', metadata: { name } });
    for (const namespace of ['shop', 'infra']) this.put(`${namespace}/s3-keys`, STORE_KEYS);
  }

  secret(path: string): any {
    const [namespace, name] = path.split('/');
    return this.server.get('Secret', name!, namespace);
  }

  values(path: string): Record<string, string> {
    return secretValues(this.secret(path));
  }

  put(path: string, values: Record<string, string>, metadata: object = {}): void {
    const [namespace, name] = path.split('/');
    const data = Object.fromEntries(
      Object.entries(values).map(([key, value]) => [key, btoa(value)]),
    );
    const secret = { kind: 'Secret', metadata: { name, namespace, ...metadata }, data };
    if (this.secret(path)) this.server.patch(secret, secret);
    else this.server.create(secret);
  }

  apply(input: unknown, kind: string): void {
    for (const object of render(input).units.flatMap(({ objects }) => objects)) {
      if (object.kind !== kind) continue;
      const live = this.server.find(object);
      if (live) this.server.delete(live);
      this.server.create(object);
    }
  }

  /** `keelson secrets`, by Secret. */
  async secrets(input: unknown, ...replaceLost: string[]): Promise<Record<string, any>> {
    const loaded = { file: 'prod.ts', input, rendering: render(input) };
    const states = await environmentSecrets(this.session, loaded, replaceLost);
    return Object.fromEntries(states.map((state) => [state.secret, state]));
  }
}
