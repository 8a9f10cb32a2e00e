import { Construct } from 'constructs';
import { type Fields, KINDS, type ObjectType } from '../../core/manifest';
import { BARMAN_PLUGIN, LABELS, stableNames } from '../../core/names';
import { holdFirstMember, refuseEmptyStart } from './empty-start';
import {
  addPolicy,
  annotation,
  inNamespace,
  resourceOf,
  resourceRule,
  type Rule,
  UNCHECKED,
} from './policy';

/** On an object: the lines of `acceptLoss` that it was last applied with, one to a line. */
export const CONSENTS_ANNOTATION = 'keelson.dev/accept-loss-v1';

export type BackedUp =
  { readonly kind: 'database'; readonly objectStore: string } | { readonly kind: 'etcd' };

export type BackupGuardProps = BackedUp & {
  /** Starts the names of its cluster-wide objects. */
  readonly prefix: string;
  /** The environment, as commands in a refusal name it. */
  readonly environment: string;
  /** The name of the database or etcd cluster. */
  readonly name: string;
  readonly namespace: string;
  /** Also refuses to stop its backups, or to keep them for less long. */
  readonly protect: boolean;
};

type Reader = (object: 'object' | 'oldObject') => string;

const text = (words: string): string => JSON.stringify(words);

const writtenStores: Reader = (object) =>
  `${object}.spec.?plugins.orValue([]).filter(p, p.name == '${BARMAN_PLUGIN}' && ` +
  'p.?enabled.orValue(true) && p.?isWALArchiver.orValue(false))' +
  ".map(p, p.?parameters[?'barmanObjectName'].orValue(''))";

/** As `describePlace` writes it. */
const place = (path: string, endpoint: string): string =>
  `[string(${path}), string(${endpoint})].filter(p, p != '')` +
  ".map(p, p.find('^.*[^/]')).join(' at ')";

const archivePlace: Reader = (object) =>
  place(
    `${object}.spec.configuration.destinationPath`,
    `${object}.spec.configuration.?endpointURL.orValue('')`,
  );

const snapshotJob: Reader = (object) =>
  `${object}.spec.jobTemplate.spec.template.spec.containers[0].?args.orValue([]).join(' ')`;

/** 0 when all are kept. */
const snapshotsKept: Reader = (object) =>
  `int('0' + ${snapshotJob(object)}.find('"keep":[0-9]+').find('[0-9]+'))`;

const snapshotPlace: Reader = (object) => {
  const field = (key: string): string =>
    `${snapshotJob(object)}.find('"${key}":"[^"]*').replace('"${key}":"', '')`;
  return place(`'s3://' + ${field('bucket')} + '/' + ${field('prefix')}`, field('endpoint'));
};

const retention: Reader = (object) => `${object}.spec.?retentionPolicy.orValue('')`;
// As Barman counts them.
const retentionDays: Reader = (object) =>
  `int('0' + ${retention(object)}.find('[0-9]+')) * ` +
  `(${retention(object)}.endsWith('m') ? 31 : ${retention(object)}.endsWith('w') ? 7 : 1)`;

const SPENT = '. That line came with an earlier change, so the file must have it a second time';

/** A line consents to the change that it arrives with, so one that was left behind does nothing. */
function needsConsent(type: ObjectType, loses: string, effect: string, line: string): Rule {
  const count: Reader = (object) =>
    `${annotation(object, CONSENTS_ANNOTATION)}.split('\\n').filter(c, c == ${line}).size()`;
  return {
    type,
    operation: 'UPDATE',
    refuses: `${loses} && ${count('object')} <= ${count('oldObject')}`,
    message:
      `${text(`${effect}. Put it back, or add to the environment file and render it: `)} + ` +
      `'acceptLoss: ["' + ${line} + '"]' + (${count('oldObject')} == 0 ? '' : ${text(SPENT)})`,
  };
}

function move(type: ObjectType, name: string, title: string, read: Reader): Rule {
  return needsConsent(
    type,
    `object.metadata.name == '${name}' && ${read('object')} != ${read('oldObject')}`,
    `the backups of ${title} would move to a place that holds none`,
    `${text(`move backups of ${title} to `)} + ${read('object')}`,
  );
}

function databaseRules(props: BackupGuardProps & { kind: 'database' }): Rule[] {
  const { objectStore } = props;
  const id = `${props.namespace}/${props.name}`;
  const title = `database ${id}`;
  const [was, is] = [writtenStores('oldObject'), writtenStores('object')];
  const always = [
    refuseEmptyStart(KINDS.cluster, props.environment, `${is} != []`),
    move(KINDS.objectStore, objectStore, title, archivePlace),
  ];
  if (!props.protect) return always;
  return [
    ...always,
    needsConsent(
      KINDS.cluster,
      `${was} != [] && ${is} == []`,
      `the backups of ${title} would stop`,
      text(`stop backups of ${title}`),
    ),
    {
      type: KINDS.cluster,
      operation: 'UPDATE',
      refuses: `${is} != ${was} && ${is} != [] && ${is} != ['${objectStore}']`,
      message: text(
        `the backups of ${title} go through the ObjectStore ${objectStore}. ` +
          'To move them, change "backup.store" in the environment file',
      ),
    },
    needsConsent(
      KINDS.objectStore,
      `object.metadata.name == '${objectStore}' && ${retention('object')} != '' && ` +
        `(${retention('oldObject')} == '' || ` +
        `${retentionDays('object')} < ${retentionDays('oldObject')})`,
      `older backups of ${title} would be deleted`,
      `${text(`retention ${id} `)} + ${retention('object')}`,
    ),
  ];
}

function etcdRules(props: BackupGuardProps): Rule[] {
  const { name, namespace } = props;
  const schedule = stableNames.etcdSchedule(name);
  const title = `etcd ${namespace}/${name}`;
  const always = [
    refuseEmptyStart(KINDS.etcdCluster, props.environment),
    move(KINDS.cronJob, schedule, title, snapshotPlace),
  ];
  if (!props.protect) return always;
  const [was, is] = [snapshotsKept('oldObject'), snapshotsKept('object')];
  return [
    ...always,
    needsConsent(
      KINDS.cronJob,
      `object.metadata.name == '${schedule}' && ${is} != 0 && (${was} == 0 || ${is} < ${was})`,
      `older snapshots of ${title} would be deleted`,
      `${text(`retention ${title} `)} + string(${is})`,
    ),
  ];
}

function validation({ type, operation, refuses, message }: Rule): Fields {
  return {
    expression:
      `request.resource.resource != '${resourceOf(type)}' || ` +
      `request.operation != '${operation}' || !(${refuses})`,
    messageExpression: message,
    reason: 'Forbidden',
  };
}

export function backupGuardName(
  props: Pick<BackupGuardProps, 'prefix' | 'kind' | 'namespace' | 'name'>,
): string {
  return [props.prefix, props.kind, props.namespace, props.name, 'backups'].join('.');
}

/**
 * Keeps a reconciler or kubectl from separating a database or etcd cluster from its backups: by
 * starting it empty beside them, or by moving, stopping or cutting them without consent.
 */
export class BackupGuard extends Construct {
  constructor(scope: Construct, id: string, props: BackupGuardProps) {
    super(scope, id);
    const { namespace } = props;
    const name = backupGuardName(props);
    const label = LABELS[props.kind];
    const rules = props.kind === 'database' ? databaseRules(props) : etcdRules(props);
    const types = new Set(rules.map(({ type }) => type));
    const spec = {
      failurePolicy: 'Fail',
      matchConstraints: {
        namespaceSelector: inNamespace(namespace),
        objectSelector: { matchLabels: { [label]: props.name } },
        resourceRules: [...types].map((type) => resourceRule(type, ['CREATE', 'UPDATE'])),
      },
      matchConditions: [
        UNCHECKED,
        {
          name: 'not-being-adopted',
          expression: `oldObject == null || oldObject.metadata.?labels[?'${label}'].hasValue()`,
        },
      ],
      validations: rules.map(validation),
    };
    addPolicy(this, { name, labels: { [LABELS.guards]: namespace } }, spec);
    if (props.kind === 'etcd') holdFirstMember(this, name, props);
  }
}
