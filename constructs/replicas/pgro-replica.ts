import type { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { type Fields, KINDS, type Labels, type Namespaced } from '../../core/manifest';
import { unlessEmpty } from '../../core/merge';
import { ANALYTICS_USER, LABELS } from '../../core/names';
import { RULES, shortName } from '../../core/value-rules';
import type { Placement, Resources } from '../../upstream/kubernetes/pod-settings';
import { selectorAsAffinity } from '../../upstream/kubernetes/pod-spec';
import { byKind, checkProps, mapOf, required, type Shape } from '../base/check-props';
import {
  ANNOTATION_RULES,
  LABEL_RULES,
  NAME_RULES,
  PARAMETER_RULES,
  PLACEMENT_RULES,
  RESOURCE_RULES,
} from '../base/common-rules';
import { emit } from '../base/emit';
import { GeneratedSecret } from '../base/generated-secret';

/** A pgro that is connected to canopy deletes each namespace with it that the worklist lacks. */
export const PGRO_MANAGED_BY = 'pgro.bes.au/managed-by';

const KOPIA_KEYS = ['bucket', 'region', 'accessKeyId', 'secretAccessKey', 'repositoryPassword'];
const OPTIONAL_KOPIA_KEYS = ['endpoint', 'disableTls', 'prefix'];

export const pgroNames = {
  /** pgro looks it up under this name. */
  canopySecret: (replica: string): string => `${replica}-canopy-creds`,
  kopiaCopy: (replica: string): string => `${replica}-kopia-creds`,
} as const;

/** All that is given must hold. The patterns are globs. */
export interface SnapshotFilter {
  /** @default any */
  readonly tags?: Labels;
  /** @default any */
  readonly hostPattern?: string;
  /** @default any */
  readonly descriptionPattern?: string;
  /** @default any */
  readonly pathPattern?: string;
}

/** Where pgro finds the snapshots to restore. */
export type PhysicalSource =
  | {
      readonly kind: 'kopia';
      readonly secret: string;
      /** pgro reads only the replica's own, so the Secret is copied there. @default that one */
      readonly namespace?: string;
      /** @default the newest snapshot of the repository */
      readonly snapshotFilter?: SnapshotFilter;
    }
  /** Restores nothing until `provideCanopySnapshot` has named a snapshot. */
  | { readonly kind: 'canopy'; readonly group: string; readonly type: string };

/** What pgro restores, how often, and onto what. */
export interface PostgresPhysicalReplicaProps extends Namespaced {
  /** @default none */
  readonly labels?: Labels;
  /** @default none */
  readonly annotations?: Labels;
  readonly source: PhysicalSource;
  /** Five cron fields, in UTC. `H` stands for a value that pgro derives from the object. */
  readonly schedule: string;
  /** @default pgro's own */
  readonly resources?: Resources;
  /** The least size of the volume. @default what the snapshot needs */
  readonly storage?: string;
  /** @default '2Ti' */
  readonly storageMaximum?: string;
  /** @default the cluster's default class */
  readonly storageClass?: string;
  /** pgro ignores it where there are persistent schemas. @default true */
  readonly readOnly?: boolean;
  /** Early versions of pgro lack the field, and then refuse the object. @default false */
  readonly ephemeral?: boolean;
  /** In seconds. @default none */
  readonly minimumLifetime?: number;
  /** In seconds. @default 300 */
  readonly grace?: number;
  /** Carried from each copy to the next. @default none */
  readonly persistentSchemas?: readonly string[];
  /** @default none */
  readonly serviceAnnotations?: Labels;
  /** @default any node */
  readonly placement?: Omit<Placement, 'priorityClassName'>;
  /** Of PostgreSQL. @default none */
  readonly parameters?: Labels;
}

function span(seconds: number): string {
  if (seconds === 0 || seconds % 60 !== 0) return `${seconds}s`;
  return seconds % 3600 === 0 ? `${seconds / 3600}h` : `${seconds / 60}m`;
}

/**
 * pgro pastes the text into a script in a container's arguments. With octal escapes, no value
 * can end its line, and the kubelet finds no `$(NAME)` to expand.
 */
function configuration(parameters: Labels = {}): string | undefined {
  const octal = (character: string): string =>
    `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`;
  const lines = Object.entries(parameters).map(
    ([name, value]) => `${name} = '${value.replace(/[\\$\r\n]/g, octal).replaceAll("'", "''")}'`,
  );
  return unlessEmpty(lines)?.join('\n');
}

// A worklist fills these from its entries, whose text may be anything.
const FILTER_RULES: Shape<SnapshotFilter> = {
  tags: mapOf(RULES.line, RULES.string),
  hostPattern: RULES.string,
  descriptionPattern: RULES.string,
  pathPattern: RULES.string,
};

const PROP_RULES: Shape<PostgresPhysicalReplicaProps> = {
  ...NAME_RULES,
  name: required(shortName(63)),
  labels: LABEL_RULES,
  annotations: ANNOTATION_RULES,
  source: required(
    byKind<PhysicalSource>({
      kopia: {
        secret: required(RULES.objectName),
        namespace: RULES.namespace,
        snapshotFilter: FILTER_RULES,
      },
      canopy: { group: required(RULES.line), type: required(RULES.line) },
    }),
  ),
  schedule: required(RULES.pgroSchedule),
  resources: RESOURCE_RULES,
  storage: RULES.size,
  storageMaximum: RULES.size,
  storageClass: RULES.objectName,
  readOnly: RULES.flag,
  ephemeral: RULES.flag,
  minimumLifetime: RULES.zeroOrMore,
  grace: RULES.zeroOrMore,
  persistentSchemas: [RULES.identifier],
  serviceAnnotations: ANNOTATION_RULES,
  placement: PLACEMENT_RULES,
  parameters: PARAMETER_RULES,
};

/** A copy that pgro restores from a kopia repository, and serves at a Service of the same name. */
export class PostgresPhysicalReplica extends Construct {
  readonly resource: ApiObject;

  constructor(scope: Construct, id: string, props: PostgresPhysicalReplicaProps) {
    checkProps(scope, id, props, PROP_RULES);
    super(scope, id);
    const { name, namespace, annotations, minimumLifetime } = props;
    const spec = {
      ...this.addSource(props),
      schedule: props.schedule.toUpperCase().replaceAll('?', '*'),
      scheduleJitter: '10m',
      minimumTtl: minimumLifetime ? span(minimumLifetime) : undefined,
      switchoverGracePeriod: span(props.grace ?? 300),
      analyticsUsername: ANALYTICS_USER,
      readOnly: props.readOnly ?? true,
      // Only when true, so that a replica which stays is valid for a pgro without the field.
      ephemeral: props.ephemeral || undefined,
      resources: props.resources,
      storageClass: props.storageClass,
      storageSizeOverride: props.storage,
      storageSizeMaximum: props.storageMaximum ?? '2Ti',
      // Even an empty list makes the volume larger.
      persistentSchemas: unlessEmpty(props.persistentSchemas),
      serviceAnnotations: unlessEmpty(props.serviceAnnotations),
      affinity: unlessEmpty({ nodeAffinity: selectorAsAffinity(props.placement) }),
      tolerations: unlessEmpty(props.placement?.tolerations),
      postgresExtraConfig: configuration(props.parameters),
    };
    const labels = { ...props.labels, [LABELS.replica]: name };
    const metadata = { name, namespace, labels, annotations };
    this.resource = emit(this, KINDS.physicalReplica, metadata, { spec });
  }

  private addSource({ name, namespace, source }: PostgresPhysicalReplicaProps): Fields {
    if (source.kind === 'canopy')
      return { canopySource: { group: source.group, type: source.type } };
    const from = { name: source.secret, namespace: source.namespace ?? namespace };
    const { request } = new GeneratedSecret(
      this,
      'Kopia',
      from.namespace === namespace
        ? { ...from, recipe: { kind: 'external', keys: KOPIA_KEYS } }
        : {
            name: pgroNames.kopiaCopy(name),
            namespace,
            labels: { [LABELS.replica]: name },
            recipe: { kind: 'copy', from, keys: KOPIA_KEYS, optionalKeys: OPTIONAL_KOPIA_KEYS },
          },
    );
    return {
      kopiaSecretRef: { name: request.name },
      snapshotFilter: unlessEmpty(source.snapshotFilter),
    };
  }
}
