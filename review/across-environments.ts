// What the comparison of one environment by itself cannot show.
import { clashesOf, type NamedSide } from '../charts/environment/clashes';
import type { Side } from '../charts/environment/side';
import type { Change } from './change';
import { asApplied } from './comparison';
import { reviewFollowers } from './followers';

interface Compared {
  readonly name: string;
  readonly bases: readonly Side[];
  readonly head?: Side;
}

const applied = (side: Side): Side => ({ ...side, objects: asApplied(side.objects) });
const sentence = (text: string): string => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

/** A harmless clash is reported only by the change that brings it. */
function reviewClashes(compared: readonly Compared[], heads: readonly NamedSide[]): Change[] {
  const names = compared.map(({ name }) => name);
  const earlier = heads.flatMap(({ file, side }) => {
    const base = names.includes(side.name) ? compared[names.indexOf(side.name)]?.bases[0] : side;
    return base ? { file, side: base } : [];
  });
  const known = clashesOf(earlier).map(({ object }) => object);
  return clashesOf(heads).flatMap(({ environments, object, warning, message, advice }) => {
    const environment = environments.findLast((name) => names.includes(name));
    if (!environment || (warning && known.includes(object))) return [];
    const verdict = { message: `${message}.`, advice: sentence(advice), fields: [] };
    return {
      risk: warning ? 'warning' : 'refused',
      environment,
      object,
      action: 'change',
      ...verdict,
    };
  });
}

/** `heads` are all the environments that there will be, compared or not. */
export function reviewAcross(compared: readonly Compared[], heads: readonly NamedSide[]): Change[] {
  const all = heads.map(({ file, side }) => ({ file, side: applied(side) }));
  const changed = compared.flatMap(({ bases: [base], head }) =>
    base ? [[applied(base), head && applied(head)] as const] : [],
  );
  return [
    ...reviewFollowers(
      changed,
      all.map(({ side }) => side),
    ),
    ...reviewClashes(compared, all),
  ];
}
