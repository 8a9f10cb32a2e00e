import { groupBy } from '../../core/group-by';
import { type Fields, KINDS, type Manifest } from '../../core/manifest';
import { fieldsAt, listAt, textAt, valueAt } from '../../core/path';
import type { Comparison } from '../comparison';
import { type Edit, inWords } from '../edit';

/** One peer on one port, in one direction. */
interface Permission {
  readonly key: string;
  readonly text: string;
  readonly namespace?: string;
  readonly labels: Fields;
  /** It lets in more than the pods of a namespace. */
  readonly isWide: boolean;
}

const DIRECTIONS = [
  ['ingress', 'from'],
  ['egress', 'to'],
] as const;
const MOST_NAMED = 3;

const orAny = (items: unknown[]): unknown[] => (items.length > 0 ? items : [undefined]);

function permissionsOf(policy?: Manifest): Permission[] {
  return DIRECTIONS.flatMap(([direction, side]) =>
    listAt(policy, ['spec', direction]).flatMap((rule) =>
      orAny(listAt(rule, side)).flatMap((peer) =>
        orAny(listAt(rule, 'ports')).map((port) => {
          const selector = valueAt(peer, 'namespaceSelector');
          const isOwn = !selector && valueAt(peer, 'podSelector') !== undefined;
          const named = textAt(selector, ['matchLabels', 'kubernetes.io/metadata.name']);
          const namespace = isOwn ? policy?.metadata.namespace : named;
          const labels = fieldsAt(peer, 'podSelector.matchLabels');
          const pods = Object.values(labels).join('/') || 'the pods';
          const who =
            textAt(peer, 'ipBlock.cidr') ?? (namespace ? `${pods} in ${namespace}` : 'anywhere');
          return {
            key: JSON.stringify([direction, peer, port]),
            text: `${side} ${who} on ${port ? `port ${textAt(port, 'port')}` : 'any port'}`,
            namespace,
            labels,
            isWide: direction === 'ingress' && !namespace,
          };
        }),
      ),
    ),
  );
}

function without(permissions: readonly Permission[], others: readonly Permission[]): Permission[] {
  const keys = new Set(others.map(({ key }) => key));
  return permissions.filter(({ key }) => !keys.has(key));
}

function named(permissions: readonly Permission[]): string {
  const texts = [...new Set(permissions.map(({ text }) => text))];
  const more = texts.length > MOST_NAMED ? [`${texts.length - MOST_NAMED} more`] : [];
  return `connections ${inWords([...texts.slice(0, MOST_NAMED), ...more])}`;
}

/** Whether an object with these labels comes, goes or stays, and so its pods. */
type Finder = (action: Edit['action'], namespace: string | undefined, labels: Fields) => boolean;

function finder({ edits }: Comparison): Finder {
  const byPlace = groupBy(edits, ({ action, object }) => `${action} ${object.metadata.namespace}`);
  return (action, namespace, labels) => {
    // Pods have labels that their objects lack, so only those that name an owner are compared.
    const owning = Object.entries(labels).filter(
      ([key]) => !/serving|^cnpg\.io|pooler|task/.test(key),
    );
    return (
      owning.length > 0 &&
      (byPlace.get(`${action} ${namespace}`) ?? []).some(({ object }) =>
        owning.every(([key, value]) => object.metadata.labels?.[key] === value),
      )
    );
  };
}

function reviewPolicy(edit: Edit, has: Finder, isDerived: boolean): void {
  const { before, after, object } = edit;
  if (edit.unexplained.length === 0) return;
  if (!before || !after) {
    const selected = fieldsAt(object, 'spec.podSelector.matchLabels');
    const isFor = (action: Edit['action']): boolean =>
      has(action, object.metadata.namespace, selected);
    if (isDerived && isFor(edit.action) && !isFor('change')) {
      const message = `The network policy ${after ? 'comes' : 'goes'} with the pods that it is for.`;
      return edit.reportWhole({ risk: 'safe', message });
    }
    return edit.reportWhole(
      after
        ? {
            risk: 'disruption',
            message:
              'Pods that run already lose every connection that this network policy does not list.',
            advice: 'List other clients under "networkPolicies" first.',
          }
        : {
            risk: 'exposure',
            message:
              'The network policy is removed, so any pod may connect, unless another policy applies.',
          },
    );
  }
  const fields = edit.take('spec.ingress', 'spec.egress');
  if (fields.length === 0) return;
  const [was, is] = [permissionsOf(before), permissionsOf(after)];
  const gained = without(is, was);
  const lost = without(was, is).filter(
    ({ namespace, labels }) =>
      !has('remove', namespace, labels) || has('change', namespace, labels),
  );
  const wide = gained.filter(({ isWide }) => isWide);
  if (lost.length > 0) {
    edit.report(
      { risk: 'disruption', message: `It no longer allows ${named(lost)}, so those fail.` },
      fields.splice(0),
    );
  }
  if (wide.length > 0) {
    edit.report({ risk: 'exposure', message: `It allows ${named(wide)}.` }, fields.splice(0));
  }
  if (fields.length > 0) {
    const also = gained.length > 0 ? `, and ${named(gained)}` : '';
    edit.report(
      { risk: 'safe', message: `It allows all that it did for the pods that stay${also}.` },
      fields,
    );
  }
}

export function reviewNetworkPolicies(comparison: Comparison): void {
  const has = finder(comparison);
  for (const edit of comparison.ofKind(KINDS.networkPolicy)) {
    reviewPolicy(edit, has, comparison.isDerived(edit));
  }
}
