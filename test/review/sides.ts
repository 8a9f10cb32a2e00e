import { render } from 'keelson';
import { type Side, sideOf } from '../../charts/environment/side';
import type { Change } from '../../review/change';
import { compare } from '../../review/compare';
import { environmentWith } from '../charts/units/support';

const PLATFORM = { plugin: { certificates: 'self-signed' }, namespaces: { shop: {} } };

/** The database `shop/orders` on three instances, changed by `orders`, and then by `more`. */
export function side(orders: object = {}, more: object = {}): Side {
  return sideOf(render(environmentWith({ instances: 3, ...orders }, { ...PLATFORM, ...more })));
}

export function sideWith(settings: object): Side {
  const target = { kind: 'kubernetes', context: 'prod' };
  return sideOf(render({ name: 'prod', target, recoveryKey: false, ...PLATFORM, ...settings }));
}

/** The etcd cluster `shop/coord`, changed by `coord`, and then by `more`. */
export function etcdSide(coord: object = {}, more: object = {}): Side {
  const to = (bucket: string) => ({
    s3: { bucket, endpoint: 'https://s3.example.org', credentialsSecret: 'keys' },
  });
  const settings = {
    namespace: 'shop',
    version: '3.6.17',
    storage: '2Gi',
    backup: { strategy: 'nightly' },
  };
  return sideWith({
    commandImage: 'example.org/keelson:1',
    etcdStrategies: { nightly: to('backups'), other: to('other') },
    etcd: { coord: { ...settings, ...coord } },
    ...more,
  });
}

export const withoutFacts = ({ name, objects }: Side): Side => ({ name, objects });
/** An operator leaves with the last thing that needs it, which operator.test.ts covers. */
const isUninstall = ({ object, risk, action }: Change) =>
  object.startsWith('Bundle ') && risk === 'not-assessed' && action === 'remove';
export const notable = (changes: Change[]) =>
  changes.filter((change) => change.risk !== 'safe' && !isUninstall(change));
export const review = (base?: Side, head?: Side) => notable(compare(base, head));
export const risks = (base?: Side, head?: Side) => review(base, head).map(({ risk }) => risk);
export const saying = (text: string) => expect.stringContaining(text);

/** A copy in which each object of a kind is edited, past any check of an environment. */
export function edited(original: Side, kind: string, edit: (object: any) => unknown): Side {
  const copy: Side = JSON.parse(JSON.stringify(original));
  const objects = copy.objects.filter((object) => object.kind === kind);
  if (objects.length === 0) throw new Error(`there is no ${kind}`);
  objects.forEach(edit);
  return copy;
}

export function holding(...objects: any[]): Side {
  return { name: 'prod', objects };
}
