import { render } from 'keelson';
import { type Side, sideOf } from '../../charts/side';
import type { Change } from '../../review/change';
import { compare } from '../../review/compare';
import { environmentWith } from '../charts/units/support';

/** The database `shop/orders` on three instances, changed by `orders`, and then by `more`. */
export function side(orders: object = {}, more: object = {}): Side {
  const defaults = { plugin: { certificates: 'self-signed' }, namespaces: { shop: {} } };
  return sideOf(render(environmentWith({ instances: 3, ...orders }, { ...defaults, ...more })));
}

export const withoutFacts = ({ name, objects }: Side): Side => ({ name, objects });
export const notable = (changes: Change[]) => changes.filter(({ risk }) => risk !== 'safe');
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
