import type { Construct } from 'constructs';
import { type Fields, KINDS, type Namespaced } from '../../core/manifest';
import { hostNames, LABELS, stableNames } from '../../core/names';
import { RULES } from '../../core/value-rules';
import type { EtcdClusterSpec } from '../../upstream/etcd/etcd-manifest';
import { byKind, required } from '../base/check-props';
import { ISSUER_RULES } from '../base/common-rules';
import { emit } from '../base/emit';
import { GeneratedSecret } from '../base/generated-secret';

/** Where an etcd cluster's certificates come from. */
export type EtcdTls =
  | {
      readonly kind: 'cert-manager';
      /** It must fill `ca.crt`, as a CA issuer does. */
      readonly issuer: {
        readonly name: string;
        /** @default 'Issuer' */
        readonly kind?: 'Issuer' | 'ClusterIssuer';
      };
      /** Host names beside those of the Services. @default none */
      readonly altNames?: readonly string[];
      /** Clients must show a certificate from that issuer. @default false */
      readonly clientCertificates?: boolean;
    }
  | {
      readonly kind: 'secrets';
      readonly serverSecret: string;
      /** The operator's certificate. With it, every client must present one. @default none */
      readonly operatorClientSecret?: string;
      /** @default members talk to each other unencrypted */
      readonly peerSecret?: string;
    };

export const ETCD_TLS_RULES = byKind<EtcdTls>({
  'cert-manager': {
    issuer: required(ISSUER_RULES),
    altNames: [RULES.line],
    clientCertificates: RULES.flag,
  },
  secrets: {
    serverSecret: required(RULES.objectName),
    operatorClientSecret: RULES.objectName,
    peerSecret: RULES.objectName,
  },
});

interface Holder extends Namespaced {
  readonly clusterDomain?: string;
}

type Secrets = Omit<Extract<EtcdTls, { kind: 'secrets' }>, 'kind'>;

const KEY_PAIR = ['tls.crt', 'tls.key'];
const AS_CLIENT = ['client auth', 'digital signature', 'key encipherment'];

/** The operator's own certificates would lack our Service's name, and be deleted in a restore. */
function addCertificates(
  scope: Construct,
  { name, namespace, clusterDomain }: Holder,
  tls: Extract<EtcdTls, { kind: 'cert-manager' }>,
): Secrets {
  const add = (use: string, fields: Fields): string => {
    const secretName = stableNames.etcdTlsSecret(name, use);
    const labels = { [LABELS.etcd]: name };
    const spec = {
      secretName,
      secretTemplate: { labels },
      commonName: `${name}-${use}`,
      issuerRef: { group: 'cert-manager.io', kind: 'Issuer', ...tls.issuer },
      ...fields,
    };
    emit(scope, KINDS.certificate, { name: secretName, namespace, labels }, { spec });
    return secretName;
  };
  const hosts = (service: string): string[] => hostNames(service, namespace, clusterDomain);
  const members = hosts(`*.${name}`).slice(2);
  const services = [name, `${name}-client`, stableNames.etcdService(name)].flatMap(hosts);
  // A member is also a client: of its peers, and of itself for its HTTP gateway.
  const usages = ['server auth', ...AS_CLIENT];
  const dnsNames = [...members, ...services, 'localhost', ...(tls.altNames ?? [])];
  return {
    serverSecret: add('server', { dnsNames, ipAddresses: ['127.0.0.1'], usages }),
    peerSecret: add('peer', { dnsNames: members, usages }),
    operatorClientSecret: tls.clientCertificates
      ? add('operator', { usages: AS_CLIENT })
      : undefined,
  };
}

/** The `tls` section of an EtcdCluster. Also asks for the Secrets that it names. */
export function addEtcdTls(scope: Construct, holder: Holder, tls: EtcdTls): EtcdClusterSpec['tls'] {
  const secrets = tls.kind === 'secrets' ? tls : addCertificates(scope, holder, tls);
  const fix = tls.kind === 'secrets' ? undefined : `check the issuer ${tls.issuer.name}`;
  const wait = (use: string, name: string, keys: string[]): { name: string } => {
    const recipe = { kind: 'external', keys, fix } as const;
    new GeneratedSecret(scope, `Tls-${use}`, { name, namespace: holder.namespace, recipe });
    return { name };
  };
  const { serverSecret, operatorClientSecret: client, peerSecret: peer } = secrets;
  return {
    client: {
      serverSecretRef: wait('server', serverSecret, [...KEY_PAIR, 'ca.crt']),
      operatorClientSecretRef: client ? wait('operator', client, KEY_PAIR) : undefined,
    },
    peer: peer ? { secretRef: wait('peer', peer, [...KEY_PAIR, 'ca.crt']) } : undefined,
  };
}
