// A password from Pulumi config is written when the config changes. Until then, a manual edit
// stays.
import type { SecretRequest } from '../../constructs/base/generated-secret';
import type { Labels } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { UserError } from '../../core/problem';
import type { Secret } from '../../upstream/kubernetes/objects';
import type { Live } from '../kubernetes/api';
import { OPERATIONS_MANAGER } from '../kubernetes/kubernetes-api';
import { secretValues } from '../kubernetes/live-objects';
import { annotationOf, digest, passwordWriters, SECRET_ANNOTATIONS } from './annotations';

/** For a value not seen before: the new annotation, and the password if that must change. */
export function configChange(
  request: SecretRequest,
  live: Live<Secret>,
  key: string,
  configured: string,
): { readonly annotations: Labels; readonly password?: string } | undefined {
  const [seen, annotation] = [annotationOf(live, 'config'), digest(request, configured)];
  if (seen === annotation) return undefined;
  const annotations = { [SECRET_ANNOTATIONS.config]: annotation };
  const isOurs = passwordWriters(live).some(({ manager }) => manager === OPERATIONS_MANAGER);
  // Without the annotation, an edit may be newer than the config, and replace a leaked password.
  const isEdited = seen === undefined && !isOurs;
  if (isEdited || configured === secretValues(live).password) return { annotations };
  if (request.labels?.[LABELS.etcd] !== undefined) {
    throw new UserError(
      `the config "${key}" has changed, but etcd keeps the root password that it started with, ` +
        `and its snapshots need that one; set the config back to the password in Secret ${request.namespace}/${request.name}`,
    );
  }
  return { annotations, password: configured };
}
