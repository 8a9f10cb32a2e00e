import type { Labels } from '../../core/manifest';
import { plural } from '../../core/problem';
import type { Affinity, Node, NodeTerms, PodSpec } from '../../upstream/kubernetes/objects';
import { selects } from '../kubernetes/select';
import type { Finding, Where } from './finding';

/** Where pods may run. */
export interface Placement {
  readonly nodeSelector?: Labels;
  readonly terms?: NodeTerms;
  /** The node label in which no two of them may agree. */
  readonly apartBy?: string;
}

export function placementOf({
  nodeSelector,
  affinity = {},
}: Pick<PodSpec, 'nodeSelector'> & { readonly affinity?: Affinity }): Placement {
  const apart = affinity.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return {
    nodeSelector,
    terms: affinity.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution,
    apartBy: apart?.[0]?.topologyKey,
  };
}

export function matchingNodes(nodes: readonly Node[], { nodeSelector, terms }: Placement): Node[] {
  return nodes.filter(
    ({ metadata: { labels } }) =>
      selects({ matchLabels: nodeSelector }, labels) &&
      (terms?.nodeSelectorTerms.some((term) => selects(term, labels)) ?? true),
  );
}

export function describePlacement({ nodeSelector = {}, terms }: Placement): string {
  const alternatives = terms?.nodeSelectorTerms.map(({ matchExpressions = [] }) =>
    matchExpressions
      .map(({ key, operator, values = [] }) => `${key} ${operator} (${values.join(', ')})`)
      .join(' and '),
  );
  const labels = Object.entries(nodeSelector).map((pair) => pair.join('='));
  return [...labels, alternatives?.join(' or ')].filter(Boolean).join(' and ');
}

function someOf(nodes: readonly Node[]): string {
  const names = nodes.slice(0, 5).map(({ metadata }) => metadata.name);
  return [...names, ...(nodes.length > 5 ? [`${nodes.length - 5} more`] : [])].join(', ');
}

/** Goes by labels alone, so what it finds is certain for as long as the nodes stay as they are. */
export function placementFault(
  where: Where,
  placement: Placement,
  wanted: number,
  nodes: readonly Node[] = [],
): Finding | undefined {
  // Not read, or scaled to zero.
  if (nodes.length === 0 || wanted === 0) return undefined;
  const matching = matchingNodes(nodes, placement);
  if (matching.length === 0) {
    return {
      code: 'NoMatchingNode',
      ...where,
      cause: `no node has ${describePlacement(placement)}`,
      evidence: [`the nodes are ${someOf(nodes)}`],
      fix:
        `correct ${where.path}.placement, or label a node; ` +
        `see "kubectl get nodes --show-labels"`,
    };
  }
  const { apartBy } = placement;
  if (!apartBy) return undefined;
  // A node without the label conflicts with no other.
  const places = matching.map(({ metadata }) => metadata.labels?.[apartBy]);
  const room = places.includes(undefined) ? Infinity : new Set(places).size;
  if (room >= wanted) return undefined;
  return {
    code: 'TooFewNodes',
    ...where,
    cause:
      `${plural(wanted, 'instance')} must each have their own ${apartBy}, ` +
      `and there is room for ${room}`,
    evidence: [`the nodes that may run them are ${someOf(matching)}`],
    fix: `add nodes, run fewer instances, or set ${where.path}.placement.spread to 'preferred'`,
  };
}
