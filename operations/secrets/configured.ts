// A password from Pulumi config follows each change of the config, and an edit outlasts all else.
import type { SecretRequest } from '../../constructs/base/generated-secret';
import type { Labels } from '../../core/manifest';
import { LABELS } from '../../core/names';
import { UserError } from '../../core/problem';
import { OPERATIONS_MANAGER } from '../kubernetes/kubernetes-api';
import { type SecretObject, secretValues } from '../kubernetes/live-objects';
import { digest, markOf, MARKS, passwordWriters } from './annotations';

function holdsOurPassword(live: SecretObject): boolean {
  return passwordWriters(live).some(({ manager }) => manager === OPERATIONS_MANAGER);
}

/** Nothing if this value has been seen. Otherwise its mark, and the password if that is to change. */
export function configChange(
  request: SecretRequest,
  live: SecretObject,
  key: string,
  configured: string,
): { readonly annotations: Labels; readonly password?: string } | undefined {
  const [seen, mark] = [markOf(live, 'config'), digest(request, configured)];
  if (seen === mark) return undefined;
  const annotations = { [MARKS.config]: mark };
  // Without a mark, an edited Secret may be newer than the config, and the old password leaked.
  const isEdited = seen === undefined && !holdsOurPassword(live);
  if (isEdited || configured === secretValues(live).password) return { annotations };
  if (request.labels?.[LABELS.etcd] !== undefined) {
    throw new UserError(
      `the config "${key}" has changed, but etcd keeps the root password that it started with, ` +
        `and its snapshots need that one; set the config back to the password in Secret ${request.namespace}/${request.name}`,
    );
  }
  return { annotations, password: configured };
}
