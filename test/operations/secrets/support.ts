import { render } from '../../../charts/environment/render';
import { environmentSecrets } from '../../../operations/secrets/environment';
import { FakeCluster } from '../../support/cluster/fake-cluster';
import { Stubs } from '../../support/cluster/static/stubs';

export const STORE_KEYS = { AWS_ACCESS_KEY_ID: 'writer', AWS_SECRET_ACCESS_KEY: 'writes' };

/** An API server and a store, with nothing that runs, so nothing is worth a wait. */
export function newCluster(): FakeCluster {
  const k8s = new FakeCluster({ stubs: Stubs });
  k8s.session.clock.sleep = () => Promise.reject(new Error('it waited'));
  startOver(k8s);
  return k8s;
}

/** Leaves the store, and of the cluster only what its owner provides. */
export function startOver(k8s: FakeCluster): void {
  k8s.api.forgetEverything();
  for (const name of ['shop', 'infra', 'far', 'keelson-store'])
    k8s.api.create({ kind: 'Namespace', metadata: { name } });
  for (const namespace of ['shop', 'infra']) k8s.putSecret(`${namespace}/s3-keys`, STORE_KEYS);
}

/** Replaces the objects of one kind with those of the file. */
export function recreate({ api }: FakeCluster, input: unknown, kind: string): void {
  for (const object of render(input).units.flatMap(({ objects }) => objects)) {
    if (object.kind !== kind) continue;
    const live = api.find(object);
    if (live) api.delete(live);
    api.create(object);
  }
}

/** `keelson secrets`, by Secret. */
export async function runSecrets(
  k8s: FakeCluster,
  input: unknown,
  ...replaceLost: string[]
): Promise<Record<string, any>> {
  const loaded = { file: 'prod.ts', input, rendering: render(input) };
  const states = await environmentSecrets(k8s.session, loaded, replaceLost);
  return Object.fromEntries(states.map((state) => [state.secret, state]));
}
