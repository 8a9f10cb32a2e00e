import { Construct } from 'constructs';
import { apiGroup, KINDS } from './kinds';
import { emit, type Fields, type Labels, type ObjectType } from './manifest';
import { ANNOTATIONS, LABELS, stableNames } from './names';

export type Guarded =
  | {
      readonly kind: 'database';
      /** It has an ObjectStore. @default true */
      readonly archived?: boolean;
      /** @default `<name>-ca` */
      readonly caSecret?: string;
    }
  | { readonly kind: 'etcd' | 'store' | 'replica' | 'pgro-replica' };

export type DeletionGuardProps = Guarded & {
  /** Starts the names of its cluster-wide objects. */
  readonly prefix: string;
  /** Of what is guarded. */
  readonly name: string;
  readonly namespace: string;
  /** With `false` its objects stay, and refuse nothing. @default true */
  readonly protect?: boolean;
  /** Ends each refusal. @default it says to set `protect: false` */
  readonly advice?: string;
  readonly annotations?: Labels;
};

interface Rule {
  readonly group: string;
  readonly resource: string;
  /** CEL: whether `oldObject` is one that is guarded. */
  readonly selects: string;
  readonly message: string;
}

const plural = ({ kind }: ObjectType): string => `${kind.toLowerCase()}s`;

// Not `resourceNames` or `request.name`: a deletecollection has no name.
const named = (...names: string[]): string => `oldObject.metadata.name in ${JSON.stringify(names)}`;
const labelled = (key: string, value: string): string =>
  `oldObject.metadata.?labels[?'${key}'].orValue('') == '${value}'`;
const NOT_RELEASED =
  `oldObject.metadata.?annotations[?'${ANNOTATIONS.deletable}'].orValue('') != ` +
  "oldObject.metadata.uid + '/' + string(oldObject.metadata.generation)";

function rule(type: ObjectType, selects: string, message: string): Rule {
  return { group: apiGroup(type), resource: plural(type), selects, message };
}

/** The objects of a deleted CRD go without passing through admission. */
function definitionsOf(types: readonly ObjectType[], what: string): Rule {
  const names = types.map((type) => `${plural(type)}.${apiGroup(type)}`);
  return rule(KINDS.crd, named(...names), `deleting this CRD would delete ${what}`);
}

function databaseRules(
  name: string,
  guarded: Guarded & { kind: 'database' },
  what: string,
): Rule[] {
  const { archived = true, caSecret = stableNames.caSecret(name) } = guarded;
  const own = labelled(LABELS.database, name);
  return [
    rule(
      KINDS.cluster,
      `${own} && ${NOT_RELEASED}`,
      `this Cluster holds data of ${what}. One that a switch left behind goes by "retire", ` +
        'and one of an unfinished restore by "keelson restore --abort"',
    ),
    rule(KINDS.secret, named(caSecret), `this is the CA of ${what}`),
    ...(archived ? [rule(KINDS.objectStore, own, `this leads to the backups of ${what}`)] : []),
    definitionsOf([KINDS.cluster, ...(archived ? [KINDS.objectStore] : [])], what),
  ];
}

/** Members, pods and claims that an operator makes are left out, since it must replace them. */
function rulesOf(props: DeletionGuardProps, what: string): Rule[] {
  const { name } = props;
  switch (props.kind) {
    case 'database':
      return databaseRules(name, props, what);
    case 'etcd':
      return [
        rule(
          KINDS.etcdCluster,
          `${labelled(LABELS.etcd, name)} && ${NOT_RELEASED}`,
          `this EtcdCluster holds data of ${what}`,
        ),
        definitionsOf([KINDS.etcdCluster, KINDS.etcdMember], what),
      ];
    case 'store':
      return [rule(KINDS.claim, named(name), `this claim holds the backups in ${what}`)];
    case 'replica':
      return [
        rule(KINDS.serviceAccount, named(name), `this account owns the copies of ${what}`),
        definitionsOf([KINDS.cluster], what),
      ];
    case 'pgro-replica':
      return [
        rule(KINDS.physicalReplica, named(name), `this object owns the copies of ${what}`),
        definitionsOf(
          [KINDS.physicalReplica, { ...KINDS.physicalReplica, kind: 'PostgresPhysicalRestore' }],
          what,
        ),
      ];
  }
}

function validation({ resource, selects, message }: Rule, advice: string): Fields {
  return {
    expression: `request.resource.resource != '${resource}' || !(${selects})`,
    message: `${message}. ${advice}`,
    reason: 'Forbidden',
  };
}

/**
 * Refuses, from any client, each deletion that would take the data of one database, etcd cluster,
 * store or replica with it. It goes by names and takes no parameters, so it covers what is not
 * rendered, and nothing of another environment.
 */
export class DeletionGuard extends Construct {
  constructor(scope: Construct, id: string, props: DeletionGuardProps) {
    super(scope, id);
    const { kind, namespace, annotations, protect = true } = props;
    // With dots, which none of the parts can hold, two guards never share a name.
    const name = [props.prefix, kind, namespace, props.name].join('.');
    const what = `the protected ${kind} ${namespace}/${props.name}`;
    const advice =
      `${props.advice ?? 'To delete it, first apply "protect: false"'}. ` +
      'If nothing renders this policy any more, delete it and its binding';
    const rules = [
      ...rulesOf(props, what),
      rule(KINDS.namespace, named(namespace), `this namespace holds ${what}`),
    ];
    const spec = {
      failurePolicy: 'Fail',
      matchConstraints: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        resourceRules: rules.map(({ group, resource }) => ({
          apiGroups: [group],
          apiVersions: ['*'],
          resources: [resource],
          operations: ['DELETE'],
        })),
      },
      matchConditions: [
        { name: 'protected', expression: String(protect) },
        // Nothing can save it, and a refusal would only keep its namespace from going.
        { name: 'not-yet-going', expression: '!has(oldObject.metadata.deletionTimestamp)' },
      ],
      validations: rules.map((item) => validation(item, advice)),
    };
    const metadata = { name, labels: { [LABELS.guards]: namespace }, annotations };
    emit(this, KINDS.admissionPolicy, metadata, { spec });
    emit(this, KINDS.admissionPolicyBinding, metadata, {
      spec: { policyName: name, validationActions: ['Deny'] },
    });
  }
}
