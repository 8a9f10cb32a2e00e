// An object records the `acceptLoss` lines that it was applied with, so that none counts twice.
import { CONSENTS_ANNOTATION } from '../../constructs/policies/backup-guard';
import { isKind, KINDS, type Manifest } from '../../core/manifest';
import { merge } from '../../core/merge';
import { LABELS } from '../../core/names';

/** The objects whose changes the admission policies compare with `acceptLoss`. */
const JUDGED = [KINDS.cluster, KINDS.objectStore, KINDS.cronJob];

export function isJudgedByConsent(object: Manifest): boolean {
  const isReplicas = object.metadata.labels?.[LABELS.replica] !== undefined;
  return !isReplicas && JUDGED.some((type) => isKind(object, type));
}

/** Every consent to the loss of an object names its namespace, or else the object. */
export function withConsents(object: Manifest, acceptLoss: readonly string[]): Manifest {
  const { name, namespace = name } = object.metadata;
  const lines = acceptLoss.filter((line) => line.includes(namespace));
  if (lines.length === 0) return object;
  return merge(object, { metadata: { annotations: { [CONSENTS_ANNOTATION]: lines.join('\n') } } });
}

export function consentsOn({ metadata }: Manifest): string[] {
  const lines = metadata.annotations?.[CONSENTS_ANNOTATION];
  return typeof lines === 'string' ? lines.split('\n') : [];
}
