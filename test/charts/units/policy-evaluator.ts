// NetworkPolicy semantics as Kubernetes documents them, for the selectors that we render.
import { BlockList } from 'node:net';

export interface Pod {
  namespace: string;
  labels: Record<string, string>;
}

/** A pod, or the address of something outside the cluster. Nothing is ever sent to it. */
export type End = Pod | string;

function selects(selector: any, labels: Record<string, string>): boolean {
  const exists = ({ key, operator }: any) => {
    if (operator !== 'Exists') throw new Error(`the evaluator does not know ${operator}`);
    return key in labels;
  };
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
    (selector.matchExpressions ?? []).every(exists)
  );
}

function isPeer(peer: any, end: End, home: string): boolean {
  if (typeof end === 'string') {
    if (!peer.ipBlock) return false;
    const [network, bits] = peer.ipBlock.cidr.split('/');
    const block = new BlockList();
    block.addSubnet(network, Number(bits));
    return block.check(end);
  }
  if (peer.ipBlock) return false;
  const inNamespace = peer.namespaceSelector
    ? selects(peer.namespaceSelector, { 'kubernetes.io/metadata.name': end.namespace })
    : end.namespace === home;
  return inNamespace && selects(peer.podSelector ?? {}, end.labels);
}

export function policiesOn(policies: any[], pod: Pod): any[] {
  return policies.filter(
    ({ metadata, spec }) =>
      metadata.namespace === pod.namespace && selects(spec.podSelector, pod.labels),
  );
}

export function allows(policies: any[], from: End, to: End, port: number, protocol = 'TCP') {
  const passes = (own: End, other: End, type: string, side: string): boolean => {
    if (typeof own === 'string') return true;
    const binding = policiesOn(policies, own).filter(({ spec }) => spec.policyTypes.includes(type));
    const matches = (rule: any) =>
      (!rule[side]?.length || rule[side].some((peer: any) => isPeer(peer, other, own.namespace))) &&
      (!rule.ports?.length ||
        rule.ports.some((item: any) => item.port === port && item.protocol === protocol));
    return (
      binding.length === 0 || binding.some(({ spec }) => spec[type.toLowerCase()]?.some(matches))
    );
  };
  return passes(from, to, 'Egress', 'to') && passes(to, from, 'Ingress', 'from');
}
