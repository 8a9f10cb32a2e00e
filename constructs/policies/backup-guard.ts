import { Construct } from 'constructs';
import { apiGroup, KINDS } from '../../core/kinds';
import type { Fields, ObjectType } from '../../core/manifest';
import { ANNOTATIONS, BARMAN_PLUGIN, LABELS, stableNames } from '../../core/names';
import { ETCD_LABELS } from '../../upstream/etcd/etcd-manifest';
import { emit } from '../base/emit';
import { annotation } from './cel';

/** On an object: the lines of `acceptLoss` that it was last applied with, one to a line. */
export const CONSENTS_ANNOTATION = 'keelson.dev/accept-loss-v1';

/** The field managers of `pulumi up` and of the command, which make these checks themselves. */
export const OWN_MANAGERS = ['keelson', 'keelson-operations'];

/** Matches by who asks, since a mark on the object would come back with any copy of it. */
export const UNCHECKED = {
  name: 'unchecked',
  expression: `!(request.options.?fieldManager.orValue('') in ${JSON.stringify(OWN_MANAGERS)})`,
};

/** The command, Pulumi or a restore created an EtcdCluster with one of these, or a user vouches for it. */
export const CHECKED_MARKS = [
  ANNOTATIONS.checked,
  ANNOTATIONS.deployedBy,
  ANNOTATIONS.restore,
  ANNOTATIONS.accepted,
];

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

/** `refuses` and `message` are CEL. */
interface Rule {
  readonly type: ObjectType;
  readonly operation: 'CREATE' | 'UPDATE';
  readonly refuses: string;
  readonly message: string;
}

type Reader = (object: 'object' | 'oldObject') => string;

const text = (words: string): string => JSON.stringify(words);

const changes = (read: Reader): string => `${read('object')} != ${read('oldObject')}`;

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

function startsEmpty({ kind }: ObjectType, { environment }: BackupGuardProps): string {
  return (
    `this ${kind} would start empty, and its store may hold the data of one that was lost. ` +
    `Run "keelson secrets ${environment}", which reads the store, and then starts it or says how ` +
    'to bring it back'
  );
}

function firstStart(type: ObjectType, props: BackupGuardProps, when = 'true'): Rule {
  // Restored and adopted ones have rules of their own.
  const isFirst = [ANNOTATIONS.generation, ANNOTATIONS.adopted].map(
    (key) => `${annotation('object', key)} == ''`,
  );
  return {
    type,
    operation: 'CREATE',
    refuses: [when, ...isFirst].join(' && '),
    message: text(startsEmpty(type, props)),
  };
}

function move(type: ObjectType, name: string, title: string, read: Reader): Rule {
  return needsConsent(
    type,
    `object.metadata.name == '${name}' && ${changes(read)}`,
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
    firstStart(KINDS.cluster, props, `${is} != []`),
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
    firstStart(KINDS.etcdCluster, props),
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

const resourceOf = ({ kind }: ObjectType): string => `${kind.toLowerCase()}s`;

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

export const firstMemberGuardName = (backupGuard: string): string => `${backupGuard}.first-member`;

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
    const spec = {
      failurePolicy: 'Fail',
      matchConstraints: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        objectSelector: { matchLabels: { [label]: props.name } },
        resourceRules: [...new Set(rules.map(({ type }) => type))].map((type) => ({
          apiGroups: [apiGroup(type)],
          apiVersions: ['*'],
          resources: [resourceOf(type)],
          operations: ['CREATE', 'UPDATE'],
        })),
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
    this.add(name, namespace, spec);
    if (props.kind === 'etcd') this.holdFirstMember(firstMemberGuardName(name), props);
  }

  /**
   * A policy comes into force about a second after it is applied, so an EtcdCluster of the same
   * apply can get past it. Its first member starts later, and is kept from getting an address. A
   * Cluster needs no such rule, since it waits for its CA.
   */
  private holdFirstMember(name: string, props: BackupGuardProps): void {
    const { namespace } = props;
    const isChecked = CHECKED_MARKS.map((key) => `${annotation('params', key)} != ''`);
    const spec = {
      // The API server learns of a new kind of parameter only some time after its CRD.
      failurePolicy: 'Ignore',
      paramKind: KINDS.etcdCluster,
      matchConstraints: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        objectSelector: {
          matchLabels: { [ETCD_LABELS.cluster]: props.name, 'app.kubernetes.io/name': 'etcd' },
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
      validations: [
        {
          expression: [
            "params.?status.?clusterID.orValue('') != ''",
            ...isChecked,
            "object.status.?podIP.orValue('') == oldObject.status.?podIP.orValue('')",
            'has(object.metadata.deletionTimestamp)',
          ].join(' || '),
          message: startsEmpty(KINDS.etcdCluster, props),
        },
      ],
    };
    const paramRef = { name: props.name, namespace, parameterNotFoundAction: 'Allow' };
    this.add(name, namespace, spec, { paramRef });
  }

  private add(name: string, namespace: string, spec: Fields, binding: Fields = {}): void {
    const metadata = { name, labels: { [LABELS.guards]: namespace } };
    emit(this, KINDS.admissionPolicy, metadata, { spec });
    emit(this, KINDS.admissionPolicyBinding, metadata, {
      spec: { policyName: name, validationActions: ['Deny'], ...binding },
    });
  }
}
