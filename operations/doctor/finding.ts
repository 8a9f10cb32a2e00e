import { groupBy } from '../../core/group-by';

/** Scripts match these, so they are a public contract. */
export const CODES = [
  'ArchivingFailing',
  'CertificateExpired',
  'ClusterBlocked',
  'CommitsWait',
  'Crashing',
  'DiskFull',
  'GrowthBlocked',
  'ImageNotPulled',
  'KubernetesTooOld',
  'LegacyBackup',
  'MissingCertificate',
  'MissingOperator',
  'MissingPlugin',
  'MissingSecret',
  'MissingStorageClass',
  'MissingStore',
  'NoFailover',
  'NoMatchingNode',
  'NotDeployed',
  'NotHibernated',
  'NotReady',
  'OperatorStuck',
  'ReleasedVolume',
  'RestoreFailed',
  'StaleSecret',
  'TooFewNodes',
  'UnboundClaim',
  'Unschedulable',
  'UnusableSnapshotClass',
  'VolumeCannotGrow',
  'VolumeNodeChanged',
  'VolumesNotReplaced',
  'WebhookHasNoCa',
  'WebhookNotAnswering',
] as const;

export type Code = (typeof CODES)[number];

export interface Finding {
  readonly code: Code;
  /** The settings that it concerns, such as `databases.orders`. */
  readonly path: string;
  /** Such as `Cluster shop/orders`. */
  readonly object: string;
  readonly cause: string;
  readonly evidence: readonly string[];
  readonly fix: string;
  /** It may clear by itself, so it does not stop a run or end a wait. */
  readonly mayPass?: boolean;
}

export type Where = Pick<Finding, 'path' | 'object'>;

/** A Secret gets one finding, however many workloads need it and whatever the code. */
export function identityOf({ code, object }: Finding): string {
  return object.startsWith('Secret ') ? object : `${code} ${object}`;
}

export function distinct(findings: readonly Finding[]): Finding[] {
  return [...groupBy(findings, identityOf).values()].map(([first]) => first);
}

/** What a pod wrote must not steer the terminal, or pass for a line of ours. */
export function oneLine(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ').trim();
}

export function formatFinding({ code, path, object, cause, evidence, fix }: Finding): string {
  const details = [
    `Cause: ${cause}`,
    ...evidence.map((item) => `Evidence: ${item}`),
    `Fix: ${fix}`,
  ];
  return [`${code}: ${path} (${object})`, ...details.map(oneLine)].join('\n  ');
}
