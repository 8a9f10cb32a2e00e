import { Construct } from 'constructs';
import { KINDS } from '../../core/kinds';
import type { Fields, ObjectType } from '../../core/manifest';
import { ANNOTATIONS, BARMAN_PLUGIN, LABELS, stableNames } from '../../core/names';
import { annotation, majorOf } from './cel';
import { addPolicy, UNCHECKED } from './policy';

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

const serves = (object: string): string =>
  `${object}.spec.?inheritedMetadata.?labels[?'${LABELS.serving}'].orValue('') == 'true'`;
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

const CREATED_BY_ITS_RESTORE =
  `oldObject != null || ${annotation('object', ANNOTATIONS.generation)} == ` +
  annotation('object', ANNOTATIONS.restore);
const SAME_GENERATION =
  `oldObject == null || ${annotation('object', ANNOTATIONS.generation)} == ` +
  annotation('oldObject', ANNOTATIONS.generation);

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
  {
    expression: CREATED_BY_ITS_RESTORE,
    message: `only its restore may create a restored Cluster. ${RUN_IT}`,
  },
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
  {
    expression: SAME_GENERATION,
    message: `this manifest is of another generation than the live Cluster. ${RUN_IT}`,
  },
  {
    expression: `${annotation('object', ANNOTATIONS.supersededBy)} == '' || !(${serves('object')})`,
    message: `a restore took this Cluster out of service. ${RUN_IT}`,
  },
];

const DEPENDENT_RULES = [
  {
    expression:
      `params.metadata.name != object.spec.cluster.name || ${serves('params')} || ` +
      `${annotation('object', ANNOTATIONS.restore)} != ''`,
    message: `this object is for a Cluster that is out of service. ${RUN_IT}`,
  },
];

const FIRST_GENERATION_RULES = [
  {
    expression:
      `params.metadata.labels['${LABELS.database}'] != ` +
      `object.metadata.labels['${LABELS.database}'] || ` +
      `${annotation('params', ANNOTATIONS.restored)} != 'true' || ` +
      `${annotation('object', ANNOTATIONS.generation)} != ''`,
    message:
      'this database was restored, ' +
      'so this Cluster would serve empty beside or instead of it. Render the ' +
      'tree again; to really start over, apply "protect: false" and ' +
      `delete the ConfigMap ${stableNames.journal(NAME)}`,
  },
];

const ETCD_RULES = [
  {
    expression: CREATED_BY_ITS_RESTORE,
    message: `only its restore may create a restored EtcdCluster. ${RUN_IT}`,
  },
  {
    expression: SAME_GENERATION,
    message: `this manifest is of another generation than the live EtcdCluster. ${RUN_IT}`,
  },
];

const FIRST_ETCD_RULES = [
  {
    expression:
      `params.metadata.labels['${LABELS.etcd}'] != object.metadata.name || ` +
      `${annotation('params', ANNOTATIONS.restored)} != 'true' || ` +
      `${annotation('object', ANNOTATIONS.generation)} != ''`,
    message:
      'this etcd cluster was restored, so this EtcdCluster would serve empty in its place. ' +
      'Render the tree again; to really start over, apply "protect: false" and ' +
      `delete the ConfigMap ${stableNames.etcdJournal(NAME)}`,
  },
];

const labelled = (key: string): Fields => ({ matchExpressions: [{ key, operator: 'Exists' }] });

/** Matches the objects of one API version that bear our label. */
const matcher =
  ({ apiVersion }: ObjectType, label: string) =>
  (resources: string[], operations: string[]): Fields => {
    const [group, version] = apiVersion.split('/');
    const rule = { apiGroups: [group], apiVersions: [version], resources, operations };
    return { objectSelector: labelled(label), resourceRules: [rule] };
  };

/** Refuses manifests that name a restore that has not run, or leave out one that has. */
export class GenerationPolicy extends Construct {
  private readonly environment: string;

  constructor(scope: Construct, id: string, props: GenerationPolicyProps) {
    super(scope, id);
    this.environment = props.environment ?? ENV;
    if (props.databases ?? true) this.guardDatabases(props.name);
    if (props.etcd) this.guardEtcd(props.name);
  }

  private guardDatabases(name: string): void {
    const matching = matcher(KINDS.cluster, LABELS.database);
    addPolicy(
      this,
      { name: `${name}-clusters` },
      {
        failurePolicy: 'Fail',
        matchConstraints: matching(['clusters'], ['CREATE', 'UPDATE']),
        validations: this.validations([...CLUSTER_RULES, ...ADOPTION_RULES], LABELS.database),
      },
    );
    // A refused schedule also stops Flux from applying, and so pruning, the rest of a wrong tree.
    this.addAgainst(`${name}-followers`, KINDS.cluster, LABELS.database, {
      matchConstraints: matching(['poolers', 'scheduledbackups', 'databases'], ['CREATE']),
      validations: this.validations(DEPENDENT_RULES, LABELS.database),
    });
    this.addAgainst(`${name}-first-generation`, KINDS.configMap, LABELS.journal, {
      matchConstraints: matching(['clusters'], ['CREATE']),
      // They read the journal itself. The API server's copy can outlive a `pulumi destroy`.
      matchConditions: [UNCHECKED],
      validations: this.validations(FIRST_GENERATION_RULES, LABELS.database),
    });
  }

  private guardEtcd(name: string): void {
    const matching = matcher(KINDS.etcdCluster, LABELS.etcd);
    addPolicy(
      this,
      { name: `${name}-etcd-clusters` },
      {
        failurePolicy: 'Fail',
        matchConstraints: matching(['etcdclusters'], ['CREATE', 'UPDATE']),
        validations: this.validations(ETCD_RULES, LABELS.etcd),
      },
    );
    this.addAgainst(`${name}-etcd-first-generation`, KINDS.configMap, LABELS.etcd, {
      matchConstraints: matching(['etcdclusters'], ['CREATE']),
      matchConditions: [UNCHECKED],
      validations: this.validations(FIRST_ETCD_RULES, LABELS.etcd),
    });
  }

  /** One policy guards every database, so a message takes the name from the object's label. */
  private validations(rules: readonly Rule[], label: string): Fields[] {
    return rules.map(({ expression, message }) => ({
      expression,
      messageExpression: message
        .replaceAll(ENV, this.environment)
        .split(NAME)
        .map((part) => JSON.stringify(part))
        .join(` + object.metadata.labels['${label}'] + `),
    }));
  }

  /** Compares a new object with each labelled object of another kind in its namespace. */
  private addAgainst(name: string, paramKind: ObjectType, label: string, spec: Fields): void {
    // The API server learns of a new kind of parameter only some time after its CRD.
    const lenient = { failurePolicy: 'Ignore', paramKind, ...spec };
    addPolicy(this, { name }, lenient, { selector: labelled(label) });
  }
}
