// Keeps a tree from starting a backed-up database or etcd cluster empty, since it may be a lost one.
import type { Construct } from 'constructs';
import { KINDS, type ObjectType } from '../../core/manifest';
import { ANNOTATIONS, LABELS } from '../../core/names';
import { ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import { addPolicy, annotation, inNamespace, type Rule } from './policy';

/** The command, Pulumi or a restore created an EtcdCluster with one of these, or a user vouches for it. */
export const CHECKED_MARKS = [
  ANNOTATIONS.checked,
  ANNOTATIONS.deployedBy,
  ANNOTATIONS.restore,
  ANNOTATIONS.accepted,
];

function refusal({ kind }: ObjectType, environment: string): string {
  return (
    `this ${kind} would start empty, and its store may hold the data of one that was lost. ` +
    `Run "keelson secrets ${environment}", which reads the store, and then starts it or says how ` +
    'to bring it back'
  );
}

export function refuseEmptyStart(type: ObjectType, environment: string, when = 'true'): Rule {
  // Restored and adopted ones have rules of their own.
  const isFirst = [ANNOTATIONS.generation, ANNOTATIONS.adopted].map(
    (key) => `${annotation('object', key)} == ''`,
  );
  return {
    type,
    operation: 'CREATE',
    refuses: [when, ...isFirst].join(' && '),
    message: JSON.stringify(refusal(type, environment)),
  };
}

export const firstMemberGuardName = (backupGuard: string): string => `${backupGuard}.first-member`;

/**
 * A policy comes into force about a second after it is applied, so an EtcdCluster of the same
 * apply can get past it. Its first member starts later, and is kept from getting an address. A
 * Cluster needs no such rule, since it waits for its CA.
 */
export function holdFirstMember(
  scope: Construct,
  backupGuard: string,
  { environment, name, namespace }: Readonly<Record<'environment' | 'name' | 'namespace', string>>,
): void {
  const expression = [
    "params.?status.?clusterID.orValue('') != ''",
    ...CHECKED_MARKS.map((key) => `${annotation('params', key)} != ''`),
    "object.status.?podIP.orValue('') == oldObject.status.?podIP.orValue('')",
    'has(object.metadata.deletionTimestamp)',
  ].join(' || ');
  const spec = {
    // The API server learns of a new kind of parameter only some time after its CRD.
    failurePolicy: 'Ignore',
    paramKind: KINDS.etcdCluster,
    matchConstraints: {
      namespaceSelector: inNamespace(namespace),
      objectSelector: {
        matchLabels: { [ETCD_LABELS.cluster]: name, 'app.kubernetes.io/name': 'etcd' },
      },
      resourceRules: [
        {
          apiGroups: [''],
          apiVersions: ['v1'],
          resources: ['pods/status'],
          operations: ['UPDATE'],
        },
      ],
    },
    validations: [{ expression, message: refusal(KINDS.etcdCluster, environment) }],
  };
  const metadata = {
    name: firstMemberGuardName(backupGuard),
    labels: { [LABELS.guards]: namespace },
  };
  addPolicy(scope, metadata, spec, { name, namespace });
}
