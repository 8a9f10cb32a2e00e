import { Construct } from 'constructs';
import { type Fields, KINDS, type Labels, type ObjectType } from '../../core/manifest';
import { ANNOTATIONS, BARMAN_PLUGIN, LABELS, stableNames } from '../../core/names';
import { RULES } from '../../core/value-rules';
import { checkProps, required, type Shape } from '../base/check-props';
import { addPolicy, annotation, serves, UNCHECKED } from './policy';

/** Which kinds of object the policies check, and how they are named. */
export interface GenerationPolicyProps {
  /** Starts the names of its cluster-wide objects. */
  readonly name: string;
  /** As the commands in a refusal take it. @default '<environment>' */
  readonly environment?: string;
  /** Guards CloudNativePG's objects. @default true */
  readonly databases?: boolean;
  /** Guards EtcdClusters. @default false */
  readonly etcd?: boolean;
}

interface Rule {
  /** CEL: whether the object is let through. */
  readonly expression: string;
  readonly message: string;
}

/** A Cluster's major version, from its catalog reference or image tag. 0 when neither says. */
const majorOf = (object: string): string =>
  `(has(${object}.spec.imageCatalogRef) ? ${object}.spec.imageCatalogRef.major : ` +
  `int('0' + ${object}.spec.?imageName.orValue('').split('@')[0]` +
  ".find(':[0-9]{1,3}[^/:]*$').find('[0-9]{1,3}')))";
const archives = (object: string): string =>
  `${object}.spec.?plugins.orValue([]).filter(p, p.name == '${BARMAN_PLUGIN}')` +
  `.map(p, p.?parameters[?'serverName'].orValue(${object}.metadata.name))`;
const inTree = (object: string): string => `${object}.spec.?backup.?barmanObjectStore`;
const IS_ADOPTED = `${annotation('object', ANNOTATIONS.adopted)} != ''`;

// In a message, these stand for the environment, and for the database or etcd cluster.
const ENV = '<environment>';
const NAME = '<name>';
const ARGUMENTS = `${ENV} ${NAME}`;

const RUN_IT = `Run "keelson restore ${ARGUMENTS}" or "pulumi up" if the tree is ahead, and render it again if it is behind`;

const GENERATION = annotation('object', ANNOTATIONS.generation);
const OLD_GENERATION = annotation('oldObject', ANNOTATIONS.generation);

const createdByItsRestore = ({ kind }: ObjectType): Rule => ({
  expression: `oldObject != null || ${GENERATION} == ${annotation('object', ANNOTATIONS.restore)}`,
  message: `only its restore may create a restored ${kind}. ${RUN_IT}`,
});
const sameGeneration = ({ kind }: ObjectType): Rule => ({
  expression: `oldObject == null || ${GENERATION} == ${OLD_GENERATION}`,
  message: `this manifest is of another generation than the live ${kind}. ${RUN_IT}`,
});

// The mark is read from the live Cluster, so that no tree can bring its own.
const CLEARED_UPGRADE =
  `${annotation('oldObject', ANNOTATIONS.nextArchive)} != '' && ` +
  `${archives('object')} == [${annotation('oldObject', ANNOTATIONS.nextArchive)}] && ` +
  `${majorOf('object')} != ${majorOf('oldObject')}`;
const BACK_UP_FIRST = `run "keelson backup ${ARGUMENTS}" or "pulumi up"`;

const ADOPTION_RULES = [
  {
    expression: `oldObject != null || !(${IS_ADOPTED})`,
    message:
      'this Cluster is adopted, so it must exist already, and would start empty. ' +
      'Check "adopted.cluster"; if it was lost, restore it in place',
  },
  {
    expression:
      `oldObject == null || !(${IS_ADOPTED}) || ${archives('object')} == [] || ` +
      `!${inTree('oldObject')}.hasValue()`,
    message:
      'its in-tree backups must move to the plugin first, which restarts its pods. ' +
      `Run "keelson restore ${ARGUMENTS} --continue" or "pulumi up"`,
  },
];

const CLUSTER_RULES = [
  createdByItsRestore(KINDS.cluster),
  {
    expression:
      `oldObject == null || ${archives('oldObject')} == [] || ${archives('object')} == [] || ` +
      `${archives('oldObject')} == ${archives('object')} || (${CLEARED_UPGRADE})`,
    message:
      `a new archive name would split the archive of a live Cluster. ${RUN_IT}. ` +
      `To begin a major upgrade, or withdraw one that failed, ${BACK_UP_FIRST}`,
  },
  {
    expression:
      `oldObject == null || ${archives('oldObject')} == [] || ${majorOf('oldObject')} == 0 || ` +
      `${majorOf('object')} <= ${majorOf('oldObject')} || ` +
      `(${archives('object')} != [] && ${archives('object')} != ${archives('oldObject')})`,
    message:
      'a major upgrade needs a backup and a new archive. ' +
      `Append { id, upgradeTo } to the database's "restores", then ${BACK_UP_FIRST}`,
  },
  sameGeneration(KINDS.cluster),
  {
    expression: `${annotation('object', ANNOTATIONS.supersededBy)} == '' || !(${serves('object')})`,
    message: `a restore took this Cluster out of service. ${RUN_IT}`,
  },
];

const FOLLOWS_SERVING_CLUSTER = {
  expression:
    `params.metadata.name != object.spec.cluster.name || ${serves('params')} || ` +
    `${annotation('object', ANNOTATIONS.restore)} != ''`,
  message: `this object is for a Cluster that is out of service. ${RUN_IT}`,
};

/** Refuses a first generation once its journal tells of a restore. `owner` is CEL for its name. */
const notYetRestored = (label: string, owner: string, journal: string, fault: string): Rule => ({
  expression:
    `params.metadata.labels['${label}'] != ${owner} || ` +
    `${annotation('params', ANNOTATIONS.restored)} != 'true' || ${GENERATION} != ''`,
  message:
    `${fault}. Render the tree again; to really start over, apply "protect: false" and ` +
    `delete the ConfigMap ${journal}`,
});

const FIRST_CLUSTER = notYetRestored(
  LABELS.database,
  `object.metadata.labels['${LABELS.database}']`,
  stableNames.journal(NAME),
  'this database was restored, so this Cluster would serve empty beside or instead of it',
);

const ETCD_RULES = [createdByItsRestore(KINDS.etcdCluster), sameGeneration(KINDS.etcdCluster)];

const FIRST_ETCD_CLUSTER = notYetRestored(
  LABELS.etcd,
  'object.metadata.name',
  stableNames.etcdJournal(NAME),
  'this etcd cluster was restored, so this EtcdCluster would serve empty in its place',
);

interface Policy {
  /** Ends its name. */
  readonly suffix: string;
  readonly resources: readonly string[];
  readonly rules: readonly Rule[];
  /** Compares a new object with each such object in its namespace. @default checks updates too */
  readonly against?: { readonly type: ObjectType; readonly label: string };
  readonly matchConditions?: readonly Fields[];
}

const DATABASE_POLICIES: Policy[] = [
  { suffix: 'clusters', resources: ['clusters'], rules: [...CLUSTER_RULES, ...ADOPTION_RULES] },
  // A refused schedule also stops Flux from applying, and so pruning, the rest of a wrong tree.
  {
    suffix: 'followers',
    resources: ['poolers', 'scheduledbackups', 'databases'],
    rules: [FOLLOWS_SERVING_CLUSTER],
    against: { type: KINDS.cluster, label: LABELS.database },
  },
  {
    suffix: 'first-generation',
    resources: ['clusters'],
    rules: [FIRST_CLUSTER],
    against: { type: KINDS.configMap, label: LABELS.journal },
    // They read the journal itself. The API server's copy can outlive a `pulumi destroy`.
    matchConditions: [UNCHECKED],
  },
];

const ETCD_POLICIES: Policy[] = [
  { suffix: 'etcd-clusters', resources: ['etcdclusters'], rules: ETCD_RULES },
  {
    suffix: 'etcd-first-generation',
    resources: ['etcdclusters'],
    rules: [FIRST_ETCD_CLUSTER],
    against: { type: KINDS.configMap, label: LABELS.etcd },
    matchConditions: [UNCHECKED],
  },
];

const labelled = (key: string): Fields => ({ matchExpressions: [{ key, operator: 'Exists' }] });

/** A policy also judges other environments' objects, so a message takes its names from the object. */
function validation({ expression, message }: Rule, names: Labels): Fields {
  const parts = message.split(new RegExp(`(${ENV}|${NAME})`));
  const messageExpression = parts.map((part) => names[part] ?? JSON.stringify(part)).join(' + ');
  return { expression, messageExpression };
}

const PROP_RULES: Shape<GenerationPolicyProps> = {
  name: required(RULES.objectName),
  environment: RULES.line,
  databases: RULES.flag,
  etcd: RULES.flag,
};

/** Refuses manifests that name a restore that has not run, or leave out one that has. */
export class GenerationPolicy extends Construct {
  constructor(
    scope: Construct,
    id: string,
    private readonly props: GenerationPolicyProps,
  ) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    if (props.databases ?? true) this.guard(KINDS.cluster, LABELS.database, DATABASE_POLICIES);
    if (props.etcd) this.guard(KINDS.etcdCluster, LABELS.etcd, ETCD_POLICIES);
  }

  /** The policies match the objects of one API version that bear our label. */
  private guard({ apiVersion }: ObjectType, label: string, policies: readonly Policy[]): void {
    const { name, environment = ENV } = this.props;
    const [group, version] = apiVersion.split('/');
    for (const { suffix, resources, rules, against, matchConditions } of policies) {
      const operations = against ? ['CREATE'] : ['CREATE', 'UPDATE'];
      const matched = { apiGroups: [group], apiVersions: [version], resources, operations };
      const cluster = against?.type === KINDS.cluster ? 'params' : 'object';
      const names = {
        [ENV]: `${cluster}.metadata.?annotations[?'${ANNOTATIONS.renderedFor}'].orValue(${JSON.stringify(environment)})`,
        [NAME]: `object.metadata.labels['${label}']`,
      };
      const spec = {
        // The API server learns of a new kind of parameter only some time after its CRD.
        failurePolicy: against ? 'Ignore' : 'Fail',
        paramKind: against?.type,
        matchConstraints: { objectSelector: labelled(label), resourceRules: [matched] },
        matchConditions,
        validations: rules.map((rule) => validation(rule, names)),
      };
      const paramRef = against && { selector: labelled(against.label) };
      addPolicy(this, { name: `${name}-${suffix}` }, spec, paramRef);
    }
  }
}
