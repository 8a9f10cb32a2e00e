import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { type Fields, KINDS, type Labels, type Namespaced } from '../../core/manifest';
import { RULES } from '../../core/value-rules';
import { checkProps, either, required, type Shape } from './check-props';
import { LABEL_RULES, NAME_RULES } from './common-rules';
import { emit } from './emit';

/** The other end of a connection. */
export type Peer =
  | {
      readonly namespace: string;
      /** @default every pod of the namespace */
      readonly labels?: Labels;
    }
  | { readonly cidr: string }
  /** The pods of any namespace that have this label, whatever its value. */
  | { readonly labelled: string };

/** Connections to these ports, from or to these peers. */
export interface Traffic {
  /** An empty list allows nobody. @default any address */
  readonly peers?: readonly Peer[];
  readonly ports: readonly number[];
  /** @default TCP only */
  readonly udp?: boolean;
}

export const HTTPS: Traffic = { ports: [443] };
export const NODE_METADATA: Traffic = { peers: [{ cidr: '169.254.169.254/32' }], ports: [80] };

/** A policy cannot name a host, so all that it can keep of a URL is the port. */
export function toUrl(url: string): Traffic {
  const parsed = URL.parse(url);
  return { ports: [Number(parsed?.port) || (parsed?.protocol === 'http:' ? 80 : 443)] };
}

/** The pods to isolate, by their labels, and the traffic that stays allowed. */
export interface NetworkPolicyProps extends Namespaced {
  /** @default none */
  readonly labels?: Labels;
  readonly pods: Labels;
  readonly ingress: readonly Traffic[];
  readonly egress: readonly Traffic[];
}

function peerFields(peer: Peer): Fields {
  if ('cidr' in peer) return { ipBlock: { cidr: peer.cidr } };
  if ('labelled' in peer) {
    const matchExpressions = [{ key: peer.labelled, operator: 'Exists' }];
    return { namespaceSelector: {}, podSelector: { matchExpressions } };
  }
  return {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': peer.namespace } },
    podSelector: peer.labels && { matchLabels: peer.labels },
  };
}

function rules(side: 'from' | 'to', traffic: readonly Traffic[]): Fields[] | undefined {
  // Kubernetes reads an empty list of peers or ports as all of them.
  const all = traffic
    .filter(({ peers, ports }) => peers?.length !== 0 && ports.length > 0)
    .map(({ peers, ports, udp }) => ({
      [side]: peers?.map(peerFields),
      ports: ports.flatMap((port) =>
        (udp ? ['TCP', 'UDP'] : ['TCP']).map((protocol) => ({ port, protocol })),
      ),
    }));
  const distinct = new Map(all.map((rule) => [JSON.stringify(rule), rule]));
  return distinct.size > 0 ? [...distinct.values()] : undefined;
}

const PEER_RULES = either(
  'use { namespace }, { cidr } or { labelled }',
  { namespace: required(RULES.namespace), labels: LABEL_RULES },
  { cidr: required(RULES.cidr) },
  { labelled: required(RULES.labelKey) },
);

const TRAFFIC_RULES: Shape<Traffic> = {
  peers: [PEER_RULES],
  ports: required([RULES.port]),
  udp: RULES.flag,
};

const PROP_RULES: Shape<NetworkPolicyProps> = {
  ...NAME_RULES,
  labels: LABEL_RULES,
  pods: required(LABEL_RULES),
  ingress: required([TRAFFIC_RULES]),
  egress: required([TRAFFIC_RULES]),
};

/** Allows the selected pods the listed traffic, and no other in either direction. */
export class NetworkPolicy extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: NetworkPolicyProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { name, namespace, labels } = props;
    const spec = {
      podSelector: { matchLabels: props.pods },
      policyTypes: ['Ingress', 'Egress'],
      ingress: rules('from', props.ingress),
      egress: rules('to', props.egress),
    };
    this.resource = emit(this, KINDS.networkPolicy, { name, namespace, labels }, { spec });
  }
}
