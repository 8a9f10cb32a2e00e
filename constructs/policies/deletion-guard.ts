import { Construct } from 'constructs';
import { apiGroup, type Fields, KINDS, type Labels, type ObjectType } from '../../core/manifest';
import { ANNOTATIONS, DUMP_ANNOTATION, DUMP_LABEL, LABELS, stableNames } from '../../core/names';
import { RULES } from '../../core/value-rules';
import { byKind, checkProps, required } from '../base/check-props';
import { ANNOTATION_RULES, NAME_RULES } from '../base/common-rules';
import { OPERATOR_NAMESPACE } from '../operators/cloudnative-pg-operator';
import { ETCD_OPERATOR_NAMESPACE } from '../operators/etcd-operator';
import { addPolicy, annotation, inNamespace, resourceOf, resourceRule, serves } from './policy';

/** The kind of thing that a guard protects, which decides the objects that it covers. */
export type Guarded = (
  | {
      readonly kind: 'database';
      /** It has an ObjectStore. @default true */
      readonly archived?: boolean;
      /** @default `<name>-ca` */
      readonly caSecret?: string;
      /** Beside those that Keelson generated. @default none */
      readonly passwordSecrets?: readonly string[];
    }
  | { readonly kind: 'etcd' | 'store' | 'replica' | 'pgro-replica' }
) & {
  /** The accounts there may delete its claims, members and passwords. @default where Keelson installs it */
  readonly operatorNamespace?: string;
  /** As the commands in a refusal take it. @default 'ENV' */
  readonly environment?: string;
};

/** What a guard protects, and what its refusals say. */
export type DeletionGuardProps = Guarded & {
  /** Starts the names of its cluster-wide objects. */
  readonly prefix: string;
  /** The name of what is guarded. */
  readonly name: string;
  readonly namespace: string;
  /** With `false` its objects stay, and refuse nothing. @default true */
  readonly protect?: boolean;
  /** Ends each refusal. @default it says to set `protect: false` */
  readonly advice?: string;
  /** @default none */
  readonly annotations?: Labels;
};

interface Rule {
  readonly type: ObjectType;
  /** CEL: whether `oldObject` is one that is guarded. */
  readonly selects: string;
  readonly message: string;
  /** When a person may delete just this one, for which the refusal then prints the mark. */
  readonly releasable?: string;
}

// Not `resourceNames` or `request.name`: a deletecollection has no name.
const named = (...names: string[]): string => `oldObject.metadata.name in ${JSON.stringify(names)}`;
const labelled = (key: string, value: string): string =>
  `oldObject.metadata.?labels[?'${key}'].orValue('') == '${value}'`;
const MARK = "oldObject.metadata.uid + '/' + string(oldObject.metadata.?generation.orValue(0))";
const NOT_RELEASED = `${annotation('oldObject', ANNOTATIONS.deletable)} != ${MARK}`;

// The garbage collector and our own operations delete by UID, and kubectl does not. The
// collector's user differs from one distribution to the next.
const NOT_BY_UID = "request.options.?preconditions.?uid.orValue('') != oldObject.metadata.uid";

/** An operator that someone else installed may be in any namespace, under its usual names. */
function notByOperator({ kind, operatorNamespace }: Guarded): string {
  const [usual, names] =
    kind === 'etcd'
      ? [ETCD_OPERATOR_NAMESPACE, 'etcd-operator']
      : [OPERATOR_NAMESPACE, 'cnpg|cloudnative-pg'];
  const accounts = `^system:serviceaccount:(${operatorNamespace ?? usual}:|.*(${names}))`;
  return `!request.userInfo.username.matches('${accounts}')`;
}

const byHand = (selects: string, guarded: Guarded): string =>
  [selects, notByOperator(guarded), NOT_BY_UID, NOT_RELEASED].join(' && ');

function rule(type: ObjectType, selects: string, message: string): Rule {
  return { type, selects, message };
}

/** The objects of a deleted CRD go without passing through admission. */
function definitionsOf(types: readonly ObjectType[], what: string): Rule {
  const names = types.map((type) => `${resourceOf(type)}.${apiGroup(type)}`);
  return rule(KINDS.crd, named(...names), `deleting this CRD would delete ${what}`);
}

/** A claim or member, which its operator must be able to replace. */
function partRule(type: ObjectType, own: string, guarded: Guarded, what: string): Rule {
  return {
    ...rule(type, byHand(own, guarded), `this ${type.kind} holds data of ${what}`),
    releasable: 'healthy peers hold the same data',
  };
}

/** A regenerated Secret has a new value, which no client or backup knows. */
function passwordRule(own: string, guarded: Guarded, what: string): Rule {
  const others = (guarded.kind === 'database' && guarded.passwordSecrets) || [];
  const generated = `${own} && ${labelled(LABELS.generated, 'password')}`;
  const selects = others.length > 0 ? `(${generated} || ${named(...others)})` : generated;
  return {
    ...rule(KINDS.secret, byHand(selects, guarded), `this is a password of ${what}`),
    releasable: 'its role has left the file',
  };
}

function journalRule(name: string, what: string): Rule {
  return rule(KINDS.configMap, named(name), `this journal tells which data of ${what} is current`);
}

function databaseRules(guarded: DeletionGuardProps & { kind: 'database' }, what: string): Rule[] {
  const { name, environment = 'ENV', archived = true } = guarded;
  const { caSecret = stableNames.caSecret(name) } = guarded;
  const own = labelled(LABELS.database, name);
  return [
    rule(
      KINDS.cluster,
      `${own} && ${NOT_RELEASED}`,
      `this Cluster holds data of ${what}. One that a switch left behind goes by "retire", ` +
        `and one of an unfinished restore by "keelson restore ${environment} ${name} --abort"`,
    ),
    partRule(KINDS.claim, own, guarded, what),
    rule(KINDS.secret, named(caSecret), `this is the CA of ${what}`),
    passwordRule(own, guarded, what),
    journalRule(stableNames.journal(name), what),
    ...(archived ? [rule(KINDS.objectStore, own, `this leads to the backups of ${what}`)] : []),
    definitionsOf([KINDS.cluster, ...(archived ? [KINDS.objectStore] : [])], what),
  ];
}

function etcdRules(guarded: DeletionGuardProps, what: string): Rule[] {
  const { name } = guarded;
  const own = labelled(LABELS.etcd, name);
  return [
    rule(KINDS.etcdCluster, `${own} && ${NOT_RELEASED}`, `this EtcdCluster holds data of ${what}`),
    // A member owns its claim.
    partRule(KINDS.etcdMember, own, guarded, what),
    partRule(KINDS.claim, own, guarded, what),
    passwordRule(own, guarded, what),
    journalRule(stableNames.etcdJournal(name), what),
    definitionsOf([KINDS.etcdCluster, KINDS.etcdMember], what),
  ];
}

function replicaRules(guarded: DeletionGuardProps, what: string): Rule[] {
  const { name } = guarded;
  const own = labelled(LABELS.replica, name);
  const isDump = `oldObject.metadata.?annotations[?'${DUMP_ANNOTATION}'].hasValue()`;
  return [
    rule(KINDS.serviceAccount, named(name), `this account owns the copies of ${what}`),
    rule(
      KINDS.cluster,
      [own, serves('oldObject'), NOT_BY_UID, NOT_RELEASED].join(' && '),
      `this Cluster is the copy in service of ${what}, and holds all that was written to its ` +
        'persistent schemas since their last dump. If it is broken, ' +
        `"keelson sync ${guarded.environment ?? 'ENV'}" says how to replace it`,
    ),
    partRule(KINDS.claim, `${own} && ${labelled(LABELS.serving, 'true')}`, guarded, what),
    rule(
      KINDS.claim,
      `${labelled(DUMP_LABEL, name)} && ${isDump}`,
      `this claim holds the dump of the persistent schemas of ${what}`,
    ),
    definitionsOf([KINDS.cluster], what),
  ];
}

function rulesOf(props: DeletionGuardProps, what: string): Rule[] {
  const { name } = props;
  switch (props.kind) {
    case 'database':
      return databaseRules(props, what);
    case 'etcd':
      return etcdRules(props, what);
    case 'store':
      return [rule(KINDS.claim, named(name), `this claim holds the backups in ${what}`)];
    case 'replica':
      return replicaRules(props, what);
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

function validation({ type, selects, message, releasable }: Rule, advice: string): Fields {
  const resource = resourceOf(type);
  const release = [
    JSON.stringify(`${message}. If ${releasable}, first run "kubectl -n `),
    'oldObject.metadata.namespace',
    `' annotate ${resource} '`,
    'oldObject.metadata.name',
    `' ${ANNOTATIONS.deletable}='`,
    MARK,
    JSON.stringify(`". ${advice}`),
  ];
  return {
    expression: `request.resource.resource != '${resource}' || !(${selects})`,
    message: `${message}. ${advice}`,
    messageExpression: releasable && release.join(' + '),
    reason: 'Forbidden',
  };
}

/** With dots, which none of the parts can hold, two guards never share a name. */
export function deletionGuardName(
  props: Pick<DeletionGuardProps, 'prefix' | 'kind' | 'namespace' | 'name'>,
): string {
  return [props.prefix, props.kind, props.namespace, props.name].join('.');
}

const COMMON_RULES = {
  ...NAME_RULES,
  prefix: required(RULES.objectName),
  protect: RULES.flag,
  advice: RULES.line,
  annotations: ANNOTATION_RULES,
  operatorNamespace: RULES.namespace,
  environment: RULES.line,
};

const PROP_RULES = byKind<DeletionGuardProps>({
  database: {
    ...COMMON_RULES,
    archived: RULES.flag,
    caSecret: RULES.objectName,
    passwordSecrets: [RULES.objectName],
  },
  etcd: COMMON_RULES,
  store: COMMON_RULES,
  replica: COMMON_RULES,
  'pgro-replica': COMMON_RULES,
});

/**
 * Refuses, from any client, each deletion that would take the data of one database, etcd cluster,
 * store or replica with it. It goes by names and takes no parameters, so it covers what is not
 * rendered, and nothing of another environment.
 */
export class DeletionGuard extends Construct {
  constructor(scope: Construct, id: string, props: DeletionGuardProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { kind, namespace, annotations, protect = true } = props;
    const name = deletionGuardName(props);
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
        namespaceSelector: inNamespace(namespace),
        resourceRules: rules.map(({ type }) => resourceRule(type, ['DELETE'])),
      },
      matchConditions: [
        { name: 'protected', expression: String(protect) },
        // It is lost already, and a refusal would only block the deletion of its namespace.
        { name: 'not-yet-going', expression: '!has(oldObject.metadata.deletionTimestamp)' },
      ],
      validations: rules.map((item) => validation(item, advice)),
    };
    addPolicy(this, { name, labels: { [LABELS.guards]: namespace }, annotations }, spec);
  }
}
